"""Learn a healthy machine's baseline, and follow its snapshots for change and for harm."""

from rotorwatch.bindings.health import Health
from rotorwatch.health.assessment import assess_health
from rotorwatch.health.run import HealthRun, Snapshot, Trends

__all__ = ["Health", "HealthRun", "Snapshot", "Trends", "assess_health"]
