"""From a folder's run and what `analyze` found, to the point's result."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice, pairwise

import numpy as np

from rotorwatch.analysis.results import fault_in_words
from rotorwatch.bindings.indicators import Limits, db_per_decade, from_db
from rotorwatch.bindings.monitor import FAINT_DB, LASTING, judges_alone
from rotorwatch.health.run import HealthRun, Snapshot
from rotorwatch.health.snapshots import was_measured
from rotorwatch.health.trends import IndicatorTrend
from rotorwatch.plant.learning import LOUDER_BY, learned_rise, steady_rise
from rotorwatch.plant.listing import Stamp
from rotorwatch.plant.opinion import Opinion, counted_signs, overruling
from rotorwatch.plant.results import (
    Heard,
    PointResult,
    Sign,
    Trend,
    is_latching,
    strength_db,
    urgency,
    worst_first,
)
from rotorwatch.plant.standing import is_judged_anew
from rotorwatch.plant.state import Alarm, Entry, Inherited, Revision
from rotorwatch.recordings import g_per_unit

#: Two years of a monthly round.
TREND_VALUES = 24
#: The last value is held against the median of this many before it,
_TREND_BEFORE = 5
#: and has moved if it lies as far from that as the least rise that the forecast takes.
_TREND_DB = 3.0
#: A recording under this share of the one before was cut off, rather than set up otherwise.
_CUT_SHORT = 0.5
_MOST_NAMED = 3
#: An archive is copied within this time, in any order.
_COPYING_S = 3600.0


def last_measured(run: HealthRun) -> Snapshot | None:
    """The last since the repair in which the machine ran."""
    return next((each for each in reversed(run.since_repair) if was_measured(each.health)), None)


def summarised(
    run: HealthRun,
    entries: Sequence[Entry],
    opinion: Opinion | None,
    inherited: Inherited | None,
    limits: Limits,
) -> PointResult:
    """The worst of what the monitor, the analysis and the recordings that are gone say."""
    last, measured = run.snapshots[-1], last_measured(run)
    result = PointResult(
        "",
        run.monitor_severity,
        last.health.state,
        _reason(run, measured or last),
        _named(run),
        None if run.monitor_severity == "normal" else run.standing_since.file,
        _trend(run, measured) if measured else None,
        run.forecast.json() if run.forecast else None,
        run.outlook(),
        measured.health.velocity_mm_s if measured else None,
        measured.health.zone if measured else None,
        len(entries) + (inherited.count if inherited else 0),
        last.file,
        next((entry.date for entry in reversed(entries) if entry.date), None),
        last_running=measured.file if measured else None,
    )
    result = _with_parts_overruled(result, run, entries)
    if measured:
        result = _with_learning(result, run, measured, entries[measured.index])
    if inherited and not run.repairs:
        result = _with_inherited(result, inherited)
    if opinion and measured:
        often = comes_often(entries[: measured.index + 1], run.interval_s)
        result = _with_earlier_alarms(
            result, entries[run.since_repair[0].index : measured.index + 1]
        )
        latest = entries[measured.index]
        for sign in dict.fromkeys((*counted_signs(opinion.signs, limits, often), *latest.signs)):
            result = _with_sign(result, opinion.of, sign)
        has_reference = latest.comparison in ("compared", "repeated")
        missed = opinion.still_missed if has_reference else opinion.not_assessed
        result = replace(result, not_assessed=missed)
        if result.severity == "warning" and not result.faults:
            result = replace(result, reason=result.reason + _new_speed_cure(run, measured, latest))
        if "level" not in limits and (rise := learned_rise(run, often)):
            result = _raised(result, "warning", rise, None)
        if often and (rise := steady_rise(run, limits)):
            result = _raised(result, "warning", rise, None)
        unit = g_per_unit(run.signal.unit)
        faults = (
            replace(h, strength_db=strength_db(h.fault, measured.health, unit))
            for h in result.faults
        )
        result = replace(result, faults=worst_first(faults))
    if measured and measured is not last:
        result = replace(result, reason=_as_of(result, measured))
    for doubt in _doubts(run, entries, opinion):
        result = result.doubted(doubt, "waiting" if entries[-1].is_withdrawn else None)
    return result.noted(*_notes(run, entries))


def _reason(run: HealthRun, measured: Snapshot) -> str:
    if run.monitor_severity != "normal":
        return _sentence(run.evidence(measured))
    if run.snapshots[-1].health.state == "stopped":
        return "The machine is stopped."
    if measured.health.ikl is None or measured.health.state == "learning":
        return "No fault was found in the latest recording. The baseline is being learned."
    return "The machine is as it was learned."


def _as_of(result: PointResult, measured: Snapshot) -> str:
    """What was found stands through later files that show nothing, and must not pass for theirs."""
    if result.state != "stopped":
        return f"{result.reason} Nothing was measured after {measured.file}."
    found = f"{result.reason} " * (result.severity != "normal")
    return f"{found}The machine is stopped. It last ran in {measured.file}."


def _with_learning(
    result: PointResult, run: HealthRun, measured: Snapshot, entry: Entry
) -> PointResult:
    """A speed that the monitor has not learned is no warning, where references can judge it.

    Only learned ones on both sides earn it an all-clear: the first at a speed may hold damage.
    """
    is_learning = measured.health.learning_percent is not None
    if entry.comparison and _is_only_a_new_speed(run, measured):
        is_learning = entry.comparison != "compared"
        state = "learning" if is_learning else "ok"
        result = replace(
            result,
            severity="normal",
            state=state if result.state == "changed" else result.state,
            reason=f"No fault was found in {measured.file}, at {measured.health.rpm:.0f} rpm.",
            since=None,
        )
    if not is_learning:
        return result
    what = "this speed" if measured.health.new_speed_ratio else "its baseline"
    why = f"No all-clear yet: it is still learning {what}, so wear may not show."
    if measured.health.learning_percent is None:
        why = "No all-clear: this speed is outside the learned ones, so wear may not show."
        why += _new_speed_cure(run, measured, entry)
    return replace(result, provisional=why)


def _is_only_a_new_speed(run: HealthRun, measured: Snapshot) -> bool:
    health = measured.health
    over = health.fault or any(each.severity != "normal" for each in health.indicators)
    is_new = health.new_speed_ratio and not health.baseline_rising
    return bool(is_new and not over and run.monitor_severity == "warning")


def _new_speed_cure(run: HealthRun, measured: Snapshot, entry: Entry) -> str:
    """Only where nothing is over a limit, since what is learned counts as healthy."""
    if not _is_only_a_new_speed(run, measured):
        return ""
    if all(each.health.learning_percent is None for each in run.since_repair):
        return " Measure at a learned speed, or add this one to the model with health --add."
    if not (run.machine.rpm_range or entry.comparison):
        return " If its speed varies, give the machine rpm = [LOW, HIGH]."
    return (
        " Measure at a learned speed or, if the machine is sound, learn this one too: give the "
        f"point baseline = {len(run.since_repair)}."
    )


def _sentence(text: str) -> str:
    """A channel's or a file's name may start it, so its case stays."""
    return text.rstrip(".") + "."


def _named(run: HealthRun) -> tuple[Heard, ...]:
    """What has been named since the alarm or, with none, what is named now."""
    healths = [each.health for each in run.snapshots[run.first_alarm or 0 :]]
    healths = (
        healths
        if run.first_alarm is not None
        else healths[-1:] * (run.monitor_severity != "normal")
    )
    worst: dict[tuple[str, str | None], str] = {}
    for health in healths:
        if health.fault:
            part = health.fault, health.component
            # The monitor's severity is latched, so it may be owed to another fault.
            shown = (worst.get(part, "alarm"), *(each.severity for each in health.indicators))
            worst[part] = max(shown, key=urgency)
    gravest = max(worst.values(), key=urgency, default=None)
    return tuple(
        Heard(
            *part,
            run.monitor_severity if own == gravest else min(own, run.monitor_severity, key=urgency),
        )
        for part, own in worst.items()
    )


def _raised(result: PointResult, severity: str, reason: str, heard: Heard | None) -> PointResult:
    result = replace(result, faults=(*result.faults, heard) if heard else result.faults)
    if urgency(severity) <= urgency(result.severity):
        return result
    word = "changed" if severity == "warning" else "alarm"
    state = result.state if result.state in ("stopped", "sensor-fault") else word
    return replace(result, severity=severity, state=state, reason=reason, since=None)


def _with_inherited(result: PointResult, inherited: Inherited) -> PointResult:
    if inherited.latched:
        severity, heard = inherited.latched
        reason = f"The {severity} stands from recordings that are no longer in the folder."
        result = _raised(result, severity, reason, heard)
    if inherited.lost:
        return result.doubted(
            "The baseline's recordings are gone, so it was learned from later ones, which may hold "
            "damage: put them back, or record a repair."
        )
    return result


def with_held(result: PointResult, held: Sequence[Alarm], entries: Sequence[Entry]) -> PointResult:
    """An alarm stands until a repair, whatever becomes of its recordings or the settings."""
    for alarm in held:
        reason = f"The {alarm.severity} stands from recordings that " + (
            "no longer show it, as the point is now judged: undo a wrong edit, or withdraw it if "
            "it was false."
            if is_judged_anew(alarm, entries)
            else "were removed or replaced, or lie in a former folder."
        )
        result = _raised(result, alarm.severity, reason, None)
        result = replace(result, faults=worst_first((*result.faults, *alarm.faults)))
    return result


def with_revision(result: PointResult, revision: Revision) -> PointResult:
    result = replace(result, revisions=revision.number)
    if result.recordings > revision.recordings:
        return result
    return replace(result, revision=revision.text).noted(revision.text)


def with_late(result: PointResult, late: Sequence[Opinion]) -> PointResult:
    """Such a file may be the latest under a wrong date. An alarm has said enough already."""
    for opinion in late if urgency(result.severity) < urgency("alarm") else ():
        if heard := [replace(s.heard, severity="warning") for s in opinion.signs if s.clear]:
            result = replace(result, faults=worst_first((*result.faults, *heard))).doubted(
                f"{opinion.of.text} is new but does not sort last, and it shows {heard[0].fault}: "
                "check its date, and measure again."
            )
    return result


def with_louder(
    result: PointResult, run: HealthRun, entries: Sequence[Entry], late: Sequence[Stamp]
) -> PointResult:
    """After a collector's clock is set back, its files sort first, and are learned as healthy."""
    if not late or result.severity != "normal" or (measured := last_measured(run)) is None:
        return result
    for entry, snapshot in zip(entries, run.snapshots, strict=True):
        is_new = entry.origin.batch > entries[-1].origin.batch and entry.stamp in late
        if is_new and snapshot.health.rms > LOUDER_BY * measured.health.rms:
            return result.doubted(
                f"{entry.stamp.text} is new but does not sort last, and its level is over twice "
                f"that of {measured.file}: check its date, and measure again."
            )
    return result


def with_damage_since_repair(
    result: PointResult, run: HealthRun, entries: Sequence[Entry], late: Sequence[Opinion]
) -> PointResult:
    """These came after a repair, so they count as the latest, wherever their dates put them."""
    found = [(each.of, sign) for each in late for sign in each.signs if sign.clear]
    if comes_often(entries, run.interval_s) and len({stamp for stamp, _ in found}) < LASTING:
        return with_late(result, late)
    for stamp, sign in found:
        heard, before = sign.heard, result.severity
        reason = (
            f"{stamp.text} came after the repair, and shows "
            f"{fault_in_words(heard.fault, heard.component)}. "
            "If it was taken before, record the repair again."
        )
        result = _raised(result, heard.severity, reason, heard)
        result = result if result.severity == before else replace(result, since=stamp.text)
    return replace(result, faults=worst_first(result.faults))


def comes_often(entries: Sequence[Entry], interval_s: float | None) -> bool:
    """Whether the last of them came too soon to be judged alone."""
    dates = list(islice((entry.date for entry in reversed(entries) if entry.date), 2))
    step_s = (dates[0] - dates[1]).total_seconds() if dates[1:] else interval_s
    return step_s is not None and not judges_alone(step_s)


def _shown(stamp: Stamp, sign: Sign) -> str:
    what = fault_in_words(sign.heard.fault, sign.heard.component)
    return f"{stamp.text} shows {'' if sign.clear else 'weak signs of '}{what}. {sign.reason}"


def _with_sign(result: PointResult, stamp: Stamp, sign: Sign) -> PointResult:
    heard = sign.heard
    if sign.clear and heard.severity == result.severity and not result.faults:
        result = replace(result, reason=_shown(stamp, sign))  # the monitor has named no part
    return _raised(result, heard.severity, _shown(stamp, sign), heard if sign.clear else None)


def _with_earlier_alarms(result: PointResult, since_repair: Sequence[Entry]) -> PointResult:
    """An alarm of `analyze` stands as the monitor's does. The latest to show it is the reason."""
    before = result.severity
    for entry in reversed(since_repair):
        for sign in entry.signs:
            if is_latching(sign.heard.severity):
                result = _with_sign(result, entry.stamp, sign)
    if result.severity == before:
        return result
    first = next(
        e for e in since_repair if any(s.heard.severity == result.severity for s in e.signs)
    )
    return replace(result, since=first.stamp.text)


def _with_parts_overruled(
    result: PointResult, run: HealthRun, entries: Sequence[Entry]
) -> PointResult:
    """With the part that `analyze` named in the recording in which the monitor named another."""
    faults, reason = [], result.reason
    for heard in result.faults:
        named = (s for s in run.since_repair if s.health.fault == heard.fault)
        entry = entries[next(s for s in named if s.health.component == heard.component).index]
        sign = overruling(heard.fault, entry.signs)
        faults.append(replace(sign.heard, severity=heard.severity) if sign else heard)
        if sign and run.snapshots[-1].health.fault in (heard.fault, None):
            reason = _shown(entry.stamp, sign)
    return replace(result, faults=tuple(faults), reason=reason)


def _doubts(run: HealthRun, entries: Sequence[Entry], opinion: Opinion | None) -> list[str]:
    last, measured = run.snapshots[-1], last_measured(run)
    doubts = list(run.doubts)
    if entries[-1].is_withdrawn:
        doubts.append("No recording has come since the alarm was withdrawn: measure again.")
    elif last.health.state == "sensor-fault":
        why = entries[-1].problem or f"{last.file}: {run.evidence(last)}"
        doubts.append(_sentence(f"The latest recording cannot be judged in full. {why}"))
    elif twin := next((e for e in entries[:-1] if e.content == entries[-1].content), None):
        doubts.append(f"{last.file} is a copy of {twin.stamp.text}: measure again.")
    if measured is None:
        after = " since the repair" * bool(run.repairs)
        return doubts or [f"No recording{after} is of a running machine."]
    health = measured.health
    over = [r.name for r in health.indicators if r.severity != "normal" and r.name != "peak"]
    if over and run.monitor_severity == "normal" and not health.knock:
        doubts.append(f"In {measured.file}, {over[0]} is over a limit: measure again.")
    if run.baseline_fault and not run.fault:
        doubts.append(
            f"The baseline's recordings showed {run.baseline_fault}: look at the machine."
        )
    if opinion and opinion.failure:
        doubts.append(_sentence(f"{measured.file} could not be judged in full. {opinion.failure}"))
    lengths_s = [entry.seconds for entry in entries if entry.seconds][-2:]
    if lengths_s[-1] < _CUT_SHORT * lengths_s[0]:
        doubts.append(
            f"The latest recording has {lengths_s[-1]:.2g} s where the one before had "
            f"{lengths_s[0]:.2g} s: it may be cut short."
        )
    return doubts


def _notes(run: HealthRun, entries: Sequence[Entry]) -> list[str]:
    passed = [
        entry.problem or f"{snapshot.file}: {run.evidence(snapshot)}"
        for entry, snapshot in zip(entries[:-1], run.snapshots, strict=False)
        if not snapshot.readable
    ]
    notes = [_sentence(f"Passed over {each}") for each in passed[-_MOST_NAMED:]]
    if earlier := len(passed[:-_MOST_NAMED]):
        notes.append(f"{earlier:,} earlier file(s) could not be used either.")
    if run.snapshots[-1].health.baseline_rising:
        notes.append("A trend or repeated impacts were learned into the baseline.")
    if run.snapshots[-1].health.clipped:
        notes.append("The latest recording is clipped: the true levels are higher.")
    levels = [s.health.rms for s in run.since_repair if was_measured(s.health) and s.health.rms > 0]
    if levels[1:]:
        fall_db = 20 * np.log10(np.median(levels[:-1][:_TREND_BEFORE]) / levels[-1])
        if fall_db >= FAINT_DB:
            notes.append(
                f"The level is {fall_db:.0f} dB lower than at first: check the gain, and that the "
                "probe is firm."
            )
    return notes


def longest_step_s(entries: Sequence[Entry], until: datetime) -> float:
    """Between two of its recordings up to that time, or 0 if they have no dates."""
    dated = [(e.date, e.written_ns / 1e9) for e in entries if e.date and e.date <= until]
    steps = (
        (later - earlier).total_seconds()
        for (earlier, written_s), (later, next_written_s) in pairwise(dated)
        if written_s < next_written_s + _COPYING_S  # or the earlier one may have a wrong year
    )
    return max([0.0, *steps])


def _trend(run: HealthRun, measured: Snapshot) -> Trend | None:
    """Of what grows or, failing that, of what lies highest against its limit, or of the level."""
    start, end = run.since_repair[0].index, measured.index

    def concern(trend: IndicatorTrend) -> tuple[int, bool, float]:
        excess_db = np.nan_to_num(trend.db[end] - trend.limits_db[end, 0], nan=-np.inf)
        plain = trend.name == "level" and not trend.severity[end]
        return int(trend.severity[end]), plain or trend.name == run.fault, float(excess_db)

    known = [t for t in run.trends.indicators if t.name != "klid" and np.isfinite(t.db[end])]
    leading = run.growing[0].trend if run.growing else max(known, key=concern, default=None)
    if leading is None:
        return None
    db = leading.db[start:][np.isfinite(leading.db[start:])][-TREND_VALUES:]
    if len(db) < 2:
        return None
    change_db = float(db[-1] - np.median(db[-1 - _TREND_BEFORE : -1]))
    direction = "steady" if abs(change_db) < _TREND_DB else "rising" if change_db > 0 else "falling"
    of_signal = leading.name in ("level", "peak") or leading.name.startswith("band-")
    return Trend(
        leading.name,
        run.signal.unit if of_signal else "mm/s" if db_per_decade(leading.name) else "dB",
        tuple(float(f"{from_db(leading.name, each):.4g}") for each in db.tolist()),
        "rising" if run.growing else direction,
        round(change_db, 1),
    )
