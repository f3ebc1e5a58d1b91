"""A simulated rotating machine, for the demo, the virtual sensor and tests."""

from rotorwatch.simulation.conditions import (
    BEARING_6205,
    BEARING_FAULTS,
    GEAR_FAULTS,
    Condition,
)
from rotorwatch.simulation.lifetime import failure_severities, run_to_failure, wandering_levels
from rotorwatch.simulation.machine import SimulatedMachine

__all__ = [
    "BEARING_6205",
    "BEARING_FAULTS",
    "GEAR_FAULTS",
    "Condition",
    "SimulatedMachine",
    "failure_severities",
    "run_to_failure",
    "wandering_levels",
]
