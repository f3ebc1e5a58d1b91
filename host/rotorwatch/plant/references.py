"""Holds a route's recording against the first at its speed, as `analyze --reference` does.

The monitor takes its whole baseline for healthy, names no gear wear, and cannot vouch for a speed
that it has not learned. Only a reference's figures are kept, so its file may leave the folder.
"""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.analysis.reference import OCTAVE, SAME_SPEED, figures_of, findings_of_rises
from rotorwatch.analysis.results import UNEXPLAINED, Analysis, Change
from rotorwatch.bindings.health import Health
from rotorwatch.plant.learning import SPEED_EXPONENT
from rotorwatch.plant.results import Heard, Sign
from rotorwatch.plant.state import Entry, Inherited, Reference


@dataclass(frozen=True)
class Compared:
    """`Entry` explains the fields."""

    signs: tuple[Sign, ...] = ()
    reference: Reference | None = None
    comparison: str | None = None


def references_in(entries: Sequence[Entry], inherited: Inherited | None) -> list[Reference]:
    """Those since the last repair, oldest first."""
    found = list(inherited.references) if inherited else []
    for entry in entries:
        found = [] if entry.follows_repair else found
        found += [entry.reference] if entry.reference else []
    return found


def compare(
    file: str,
    analysis: Analysis,
    health: Health,
    references: Sequence[Reference],
    exempt: Container[str],
) -> Compared:
    """The rise of an indicator that is `exempt` is left to the monitor."""
    # At a speed that only the monitor has noticed, the analysis has sought the wrong lines.
    is_blind = health.new_speed_ratio and not _is_near(health.rpm, analysis.speed.rpm)
    if analysis.obstacles or is_blind:
        return Compared()
    figures = tuple(figures_of(analysis))
    rms = {_key(each): float(each.after) for each in figures}
    own = Reference(file, health.rpm, health.mode, health.learning_percent is not None, rms)
    # As for the monitor, a velocity that stays in zone A is no damage.
    calm = {c.name for c in analysis.channels if c.zone == "A" or "velocity" in exempt}
    figures = tuple(f for f in figures if not (f.what == "velocity" and f.channel in calm))

    def signs_against(usual: dict[str, float], source: str, sure: bool) -> tuple[Sign, ...]:
        changes = tuple(replace(f, before=usual[_key(f)]) for f in figures if _key(f) in usual)
        return tuple(
            Sign(
                Heard(each.fault, each.component, each.severity if sure else "warning"),
                sure and each.confidence == "clear" and each.fault not in UNEXPLAINED,
                f"{each.reason} The reference is {source}.",
            )
            for each in findings_of_rises(replace(analysis, changes=changes))
            if not (each.fault in UNEXPLAINED and "level" in exempt)
        )

    alike = next((each for each in references if _is_alike(each, own)), None)
    signs = signs_against(alike.rms, alike.file, True) if alike else ()
    if alike and alike.is_learned:
        return Compared(signs, None, "compared")
    speeds = {each.rpm: each for each in references if each.is_learned and each.rpm and own.rpm}
    if speeds and own.rpm:  # a resonance may lie between two speeds, so this raises no alarm
        signs += signs_against(_expected(speeds, own.rpm), "what its speed can explain", False)
    elif health.new_speed_ratio:
        return Compared(signs)
    is_between = bool(speeds and own.rpm and min(speeds) < own.rpm < max(speeds))
    is_kept = not alike and (own.is_learned or not signs)
    comparison = "compared" if is_between else "repeated" if alike else "first"
    return Compared(signs, own if is_kept else None, comparison)


def _key(figure: Change) -> str:
    return f"{figure.what}/{figure.component}/{figure.channel}"


def _is_near(rpm: float | None, other_rpm: float | None) -> bool:
    return bool(rpm and other_rpm and abs(other_rpm / rpm - 1) <= SAME_SPEED)


def _is_alike(one: Reference, other: Reference) -> bool:
    return _is_near(one.rpm, other.rpm) if one.rpm and other.rpm else one.mode == other.mode


def _expected(speeds: dict[float, Reference], rpm: float) -> dict[str, float]:
    """By a power law between two speeds. Above all it is the most growth, and below all no fall.

    An octave need not follow the speed smoothly, so it is left out.
    """
    rpms = sorted(speeds)
    rows = [speeds[each].rms for each in rpms]
    growth = max(rpm / rpms[-1], 1.0) ** SPEED_EXPONENT
    return {
        key: growth * math.exp(np.interp(np.log(rpm), np.log(rpms), np.log([r[key] for r in rows])))
        for key in rows[0]
        if all(key in row for row in rows) and not key.startswith(OCTAVE)
    }
