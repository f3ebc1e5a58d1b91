"""Learn a healthy machine's baseline, and follow its snapshots for change and for harm."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rotorwatch.health.assessment import assess_health as assess_health
    from rotorwatch.health.run import HealthRun as HealthRun

# Imported on first use, since following a node needs only the wording in `snapshots`.
_HOMES = {"assess_health": "assessment", "HealthRun": "run"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
