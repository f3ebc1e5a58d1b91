from .history import History as History
from .options import GatewayOptions as GatewayOptions
from .service import Gateway as Gateway
from .terminal import watch as watch
