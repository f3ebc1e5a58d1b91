from .assessment import assess_health as assess_health
from .run import HealthRun as HealthRun
