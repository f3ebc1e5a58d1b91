"""What `analyze` says of a point's recording. It needs no baseline, and so sees past one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rotorwatch.analysis.reference import compared
from rotorwatch.analysis.results import Analysis
from rotorwatch.analysis.workflow import analyze
from rotorwatch.bindings.families import BEARING_PARTS
from rotorwatch.bindings.indicators import Limits
from rotorwatch.errors import InputError
from rotorwatch.physics import Machine
from rotorwatch.plant.listing import Stamp
from rotorwatch.plant.results import Heard, Sign
from rotorwatch.recordings import Recording


@dataclass(frozen=True)
class Opinion:
    """`signs` are worst first. `failure` says why the recording can earn no all-clear.

    `rpm` is the speed, if the signal gave it. A reference leaves only `still_missed` unassessed.
    """

    of: Stamp
    signs: tuple[Sign, ...] = ()
    not_assessed: tuple[str, ...] = ()
    failure: str | None = None
    rpm: float | None = None
    still_missed: tuple[str, ...] = ()


def machine_for(recording: Recording, machine: Machine, own_speed: bool) -> Machine:
    """With `own_speed`, a speed in the file counts before the machine's, as for the monitor."""
    return replace(machine, rpm=None, rpm_range=None) if own_speed and recording.rpm else machine


def analysis_of(recording: Recording, machine: Machine, own_speed: bool) -> Analysis | str:
    """Or why there is none."""
    try:
        return analyze(recording, machine_for(recording, machine, own_speed))
    except InputError as error:
        return str(error)


def opinion_of(stamp: Stamp, analysis: Analysis | str) -> Opinion:
    if isinstance(analysis, str):
        return Opinion(stamp, failure=analysis)
    signs = tuple(
        Sign(
            Heard(each.fault, each.component, each.severity),
            each.confidence == "clear",
            each.reason,
        )
        for each in analysis.findings
    )
    missed = tuple(dict.fromkeys(each.reason for each in analysis.not_assessed))
    failure = next((each.reason for each in analysis.obstacles), None)
    rpm = analysis.speed.rpm if analysis.speed.measured else None
    has_gears = any(family.fault == "gear-wear" for family in analysis.families)
    geared = compared(analysis, analysis) if has_gears else analysis
    still = tuple(dict.fromkeys(each.reason for each in geared.not_assessed))
    return Opinion(stamp, signs, missed, failure, float(rpm) if rpm else None, still)


def counted_signs(signs: Sequence[Sign], limits: Limits, often: bool) -> tuple[Sign, ...]:
    """Where recordings come `often`, an alarm has to last, so one alone is at most a warning.

    A fault that has the user's own limits is left to those.
    """
    return tuple(
        replace(sign, heard=replace(sign.heard, severity="warning")) if often else sign
        for sign in signs
        if sign.heard.fault not in limits and (sign.clear or not often)
    )


def overruling(fault: str | None, signs: Sequence[Sign]) -> Sign | None:
    """The bearing's part that `analyze` clearly names, where it has no sign of the monitor's.

    It follows a speed that wanders, and the monitor does not.
    """
    if fault not in BEARING_PARTS or any(sign.heard.fault == fault for sign in signs):
        return None
    return next((s for s in signs if s.clear and s.heard.fault in BEARING_PARTS), None)
