"""The conditions that the simulated machine can be in."""

from enum import StrEnum

from rotorwatch.errors import InputError

#: BPFO, BPFI, BSF and FTF, in multiples of the shaft speed.
Orders = tuple[float, float, float, float]

#: The drive-end bearing of the Case Western Reserve University rig.
BEARING_6205: Orders = (3.5848, 5.4152, 2.3568, 0.39828)


class Condition(StrEnum):
    """What is wrong with the machine. Each member is also its plain string."""

    HEALTHY = "healthy"
    OUTER_RACE = "outer-race"
    INNER_RACE = "inner-race"
    BALL = "ball"
    CAGE = "cage"
    UNBALANCE = "unbalance"
    BROKEN_TOOTH = "broken-tooth"
    MISSING_TEETH = "missing-teeth"
    WORN_TEETH = "worn-teeth"
    STOPPED = "stopped"

    @classmethod
    def named(cls, name: str) -> "Condition":
        """The condition of that name, or an error that lists them."""
        try:
            return cls(name)
        except ValueError:
            raise InputError(
                f"There is no simulated condition {name!r}. Choose from {', '.join(cls)}."
            ) from None


BEARING_FAULTS = (Condition.OUTER_RACE, Condition.INNER_RACE, Condition.BALL, Condition.CAGE)
GEAR_FAULTS = (Condition.BROKEN_TOOTH, Condition.MISSING_TEETH, Condition.WORN_TEETH)
