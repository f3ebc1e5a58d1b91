"""What a sensor must hear before a machine can be called sound."""

#: Impacts ring a housing at up to about 5 kHz. A lower rate can miss all of that.
NEEDED_RATE_HZ = 10_000
#: Every reason that tells of too little bandwidth holds these words.
EARLY_DAMAGE = "early damage to bearings and gears"


def low_rate_caveat(rate_hz: float) -> str:
    """A sentence, or none if the rate is enough."""
    return (
        f"At {rate_hz:g} samples a second the bandwidth is too low for envelopes, so "
        f"{EARLY_DAMAGE} was not assessed: record at {NEEDED_RATE_HZ:,} or more."
    ) * (round(rate_hz) < NEEDED_RATE_HZ)
