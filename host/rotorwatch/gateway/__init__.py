"""Following live nodes for months: history, alarms, a web page and MQTT."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rotorwatch.gateway.history import History as History
    from rotorwatch.gateway.options import GatewayOptions as GatewayOptions
    from rotorwatch.gateway.service import Gateway as Gateway
    from rotorwatch.gateway.terminal import watch as watch

_HOMES = {
    "Gateway": "service",
    "GatewayOptions": "options",
    "History": "history",
    "watch": "terminal",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
