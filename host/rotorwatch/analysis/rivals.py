"""Which other parts could have given the lines that a fault was found by."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rotorwatch.analysis.channel import Envelope, Evidence
from rotorwatch.bindings.evidence import OWN_SIDEBANDS
from rotorwatch.bindings.families import BEARING_PARTS, Family, bearing_may_strike, is_search
from rotorwatch.physics.families import SAME_LINE, SYNCHRONOUS_TOLERANCE
from rotorwatch.physics.look_alikes import look_alikes

#: A harmonic has a line if it has this share of the tallest one's depth.
SHOWN_SHARE = 0.25
#: Under a Hann window, two lines stand apart from this many steps of the resolution.
PARTED_CELLS = 4


def rivals_of(
    family: Family, found: Evidence, envelope: Envelope, families: Sequence[Family], shaft_hz: float
) -> list[Family]:
    """The train's other families that the lines fit, where they were found."""
    if not shaft_hz:
        return []
    seen = replace(family, order=found.line_hz / shaft_hz)
    if family.domain != "envelope":
        loose = [other for other in families if _is_row_of(seen, other)]
        return [*look_alikes(family, families), *loose]
    # If a harmonic is taller than the first line, it may be another bearing's own rate.
    tallest = max(family.harmonics, key=lambda k: envelope.depth_at(k * found.line_hz))
    rates = seen, replace(seen, order=tallest * seen.order)
    rivals = [other for other in look_alikes(seen, families) if _reaches(other, seen.order)] + [
        other
        for other in families
        if other != family
        and (_is_other_part(seen, other) or any(_may_be_undescribed(rate, other) for rate in rates))
    ]
    if family.sideband and found.fault != "outer-race" and _has_sidebands(found):
        # On a shaft of nearly this speed, the same part has sidebands in the same cells.
        reach = envelope.resolution_hz / (family.sideband * shaft_hz)
        return [o for o in rivals if abs(o.shaft_order / family.shaft_order - 1) <= reach]
    return rivals


def races_in_row(row: Family, families: Sequence[Family], shaft_turns: float) -> list[Family]:
    """The races whose lines so few turns of the first shaft do not part from a shaft's own row."""
    if row.domain != "envelope" or row.order != row.shaft_order or is_search(row):
        return []
    return [
        race
        for race in families
        if (race.domain, race.shaft_order) == (row.domain, row.order)
        and race.fault in ("outer-race", "inner-race")
        and abs(math.remainder(race.order, row.order)) * shaft_turns < PARTED_CELLS
    ]


def first_shown(family: Family, line_hz: float, envelope: Envelope) -> int:
    """The lowest of a family's harmonics that has a line."""
    depths = {k: envelope.depth_at(k * line_hz) for k in family.harmonics}
    return min(k for k, depth in depths.items() if depth >= SHOWN_SHARE * max(depths.values()))


def in_words(rivals: Sequence[Family]) -> str:
    """A sentence that names them."""
    words = (
        f"damage to the {each.component}, whose geometry is not known"
        if each.fault == "bearing"
        else f"{each.fault} on the {each.component}"
        for each in rivals
    )
    return f"It could also be {', or '.join(dict.fromkeys(words))}: check before any repair."


def _reaches(other: Family, order: float) -> bool:
    return abs(order / other.order - 1) <= other.tolerance + SYNCHRONOUS_TOLERANCE


def _has_sidebands(found: Evidence) -> bool:
    return found.sidebands >= OWN_SIDEBANDS * found.depth


def _is_other_part(seen: Family, other: Family) -> bool:
    """Of the same bearing."""
    return (
        (other.component, other.domain) == (seen.component, seen.domain)
        and {seen.fault, other.fault} <= {*BEARING_PARTS}
        and abs(other.order / seen.order - 1) < SAME_LINE
    )


def _may_be_undescribed(seen: Family, search: Family) -> bool:
    """A bearing with no geometry may have its lines anywhere, but hardly in step with a shaft."""
    if search.fault != "bearing" or seen.fault not in (*BEARING_PARTS, "bearing", "belt"):
        return False
    return search.component != seen.component and bearing_may_strike(
        seen.order / search.shaft_order
    )


def _is_row_of(seen: Family, other: Family) -> bool:
    """A belt's tones are a row, and so are a loose shaft's."""
    alike = abs(seen.order / other.order - 1) < 2 * SAME_LINE
    return alike and (seen.fault, other.fault) == ("belt", "looseness")
