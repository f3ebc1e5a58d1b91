"""Which alarms stand once a folder's files, its settings or the build have changed.

Only a repair and a withdrawal end one. No recording can tell a correction of the settings from a
slip, so an alarm that an edit would end is held until someone withdraws it.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from rotorwatch.bindings.health import Health
from rotorwatch.errors import InputError
from rotorwatch.plant.listing import Stamp
from rotorwatch.plant.matching import count_gone, is_lost
from rotorwatch.plant.opinion import overruling
from rotorwatch.plant.references import references_in
from rotorwatch.plant.repairs import Repairs
from rotorwatch.plant.results import Heard, PointResult, Sign, is_latching, urgency
from rotorwatch.plant.state import Alarm, Entry, Inherited, Ledger, Revision, Terms
from rotorwatch.plant.withdrawals import Withdrawal, withdrawal_of

Latched = tuple[str, Heard | None] | None
_MOST_NAMED = 12


def latched_after(health: Health, signs: Sequence[Sign], before: Latched) -> Latched:
    """The worst of the alarm that stood `before`, and those of `analyze` and the monitor."""
    alarms = [before] if before else []
    alarms += [(sign.heard.severity, sign.heard if sign.clear else None) for sign in signs]
    if health.alarm_latched:
        heard = Heard(health.fault, health.component, health.severity) if health.fault else None
        if sign := overruling(health.fault, signs):
            heard = replace(sign.heard, severity=health.severity)
        alarms.append((health.severity, heard))
    standing = (each for each in alarms if is_latching(each[0]))
    return max(standing, key=lambda each: (urgency(each[0]), bool(each[1])), default=None)


def is_alarming(health: Health, signs: Sequence[Sign]) -> bool:
    """Whether this recording speaks for an alarm, and does not merely follow one."""
    severities = [*(s.heard.severity for s in signs), *(r.severity for r in health.indicators)]
    return health.raised or any(map(is_latching, severities))


def _since_repair(entries: Sequence[Entry]) -> Sequence[Entry]:
    return entries[max((n for n, e in enumerate(entries) if e.follows_repair), default=0) :]


def _since_any_repair(entries: Sequence[Entry], inherited: Inherited | None) -> Inherited | None:
    since = _since_repair(entries)
    return None if since and since[0].follows_repair else inherited


def _causes(entries: Sequence[Entry], inherited: Inherited | None) -> tuple[int, ...]:
    earlier = had.causes if (had := _since_any_repair(entries, inherited)) else ()
    return (*earlier, *(e.origin.checksum for e in _since_repair(entries) if e.is_alarming))


def _last_escalation(entries: Sequence[Entry], inherited: Inherited | None) -> tuple[int, ...]:
    """The causes from the last on that made a standing alarm graver, or added a fault to it.

    On a route, so does one that follows a round which showed no alarm.
    """
    had = _since_any_repair(entries, inherited)
    severity, heard = (had and had.latched) or ("normal", None)
    named = {heard.fault} if heard else set()
    latest: list[int] = []
    was_calm = False
    for entry in _since_repair(entries):
        if not (entry.is_alarming and entry.latched):
            was_calm |= entry.comparison is not None
            continue
        now, heard = entry.latched
        faults = _alarming([*(s.heard for s in entry.signs if s.clear), *filter(None, [heard])])
        if is_latching(severity) and (
            urgency(now) > urgency(severity) or faults - named or was_calm
        ):
            latest = [entry.origin.checksum]
        elif latest:
            latest.append(entry.origin.checksum)
        severity, named, was_calm = max(severity, now, key=urgency), named | faults, False
    return tuple(latest)


def _alarming(faults: Iterable[Heard]) -> set[str]:
    return {each.fault for each in faults if is_latching(each.severity)}


def _edit(before: Terms, now: Terms) -> str:
    return hashlib.sha256(ascii((before, now)).encode()).hexdigest()[:16]


def is_judged_anew(held: Alarm, entries: Sequence[Entry]) -> bool:
    """Whether the recordings that raised it are all still there, and so no longer show it."""
    there = {entry.origin.checksum for entry in entries if not entry.problem}
    return there.issuperset(held.latest or held.causes)


def to_withdraw(ledger: Ledger, file: str | None) -> tuple[tuple[int, ...], str]:
    """The `checksums` and the `edit` of a withdrawal that takes back no more than it must.

    Of the gravest alarms, that is one that an edit has left, or else the last escalation.
    """
    if file and ledger.alarms:
        causes = {cause for alarm in ledger.alarms for cause in alarm.causes}
        files = {e.stamp.text: e.origin.checksum for e in ledger.entries}
        if files.get(file) not in causes:
            names = [name for name, checksum in files.items() if checksum in causes]
            raise InputError(
                f"{file} is not among the recordings that show the alarm: "
                + (", ".join(names[-_MOST_NAMED:]) or "they are gone, so name only the point")
            )
        return (files[file],), ""
    anew = [each for each in ledger.all_held if is_judged_anew(each, ledger.entries)]
    alarms = (*anew, *ledger.alarms[::-1])
    if (alarm := max(alarms, key=lambda each: urgency(each.severity), default=None)) is None:
        return (), ""
    if alarm in anew:
        return alarm.causes, _edit(alarm.terms, ledger.terms)
    return alarm.latest or alarm.causes, ""


@dataclass(frozen=True)
class Standing:
    """One pass from the `old` ledger to the present `files`.

    The alarms of the folder that the point had until now are `carried`.
    """

    old: Ledger | None
    files: Sequence[Stamp]
    repairs: Repairs
    withdrawn: Sequence[Withdrawal]
    basis: str
    terms: Terms
    carried: Sequence[Alarm] = ()

    def inherited(self, gone: int, reading: str, has_model: bool) -> Inherited | None:
        """Starting over without the oldest files must neither learn damage nor drop an alarm."""
        if (old := self.old) is None:
            return None
        had, left, rest = old.inherited, old.entries[:gone], old.entries[gone:]
        if not (had or any(entry.seconds for entry in left)):
            return None
        first = old.entries[0].stamp.name
        if had and not left and any(stamp.name == first for stamp in self.files[had.count :]):
            return None  # as many files as were gone now lie before it
        count = (had.count if had else 0) + gone
        if (rest and rest[0].follows_repair) or had == Inherited(count):
            return Inherited(count)  # the baseline's own files are all there
        had = None if any(entry.follows_repair for entry in left) else had
        # The present baseline is the one that they began, unless a later repair replaced it.
        table = None if any(entry.follows_repair for entry in rest) else old.baseline
        table, references = (had and had.baseline) or table, references_in(left, had)
        if old.reading != reading:
            table, references = None, []
        latched = (left[-1].latched if left else None) or (had.latched if had else None)
        causes = _causes(left, had) if latched else ()
        if withdrawal_of(causes, self.withdrawn):
            latched, causes = None, ()
        lost = not has_model and (table is None or bool(had and had.lost))
        return Inherited(count, table, latched, lost, causes, tuple(references))

    def alarm(
        self, result: PointResult, entries: Sequence[Entry], inherited: Inherited | None
    ) -> Alarm | None:
        """That of a result which has nothing held in it."""
        if result.severity is None or not is_latching(result.severity):
            return None
        first = next((entry for entry in entries if entry.stamp.text == result.since), None)
        causes = [*_causes(entries, inherited), *([first.origin.checksum] if first else [])]
        return Alarm(
            result.severity,
            result.faults,
            result.last_date,
            self.repairs.known,
            first.date if first else None,
            tuple(dict.fromkeys(causes)),
            self.terms,
            _last_escalation(entries, inherited),
        )

    def held(
        self, shown: Alarm | None, entries: Sequence[Entry], first_number: int
    ) -> tuple[Alarm, ...]:
        """The alarms that other files, settings or builds would lessen, gravest first."""
        old = self.old
        alarms = [*dict.fromkeys((*(old.all_held if old else ()), *self.carried))]
        if (
            old
            and old.alarm
            and _is_less(shown, old.alarm)
            and self._has_lost_grounds(old, entries)
        ):
            alarms.append(old.alarm)
        standing = (
            alarm
            for alarm in alarms
            if not (_is_shown_again(alarm, shown) or self._withdrawal_of(alarm, shown))
            if not self.repairs.end(alarm, entries, first_number)
        )
        return tuple(sorted(standing, key=lambda each: -urgency(each.severity)))

    def _withdrawal_of(self, alarm: Alarm, shown: Alarm | None) -> Withdrawal | None:
        """Of what last raised it, or of all its causes but those that still raise one."""
        edit = _edit(alarm.terms, self.terms)
        silenced = set(alarm.causes).difference(shown.causes if shown else ())
        last = withdrawal_of(alarm.latest or alarm.causes, self.withdrawn, edit)
        return last or withdrawal_of([*silenced], self.withdrawn)

    def _has_lost_grounds(self, old: Ledger, entries: Sequence[Entry]) -> bool:
        now = {entry.stamp.name: entry for entry in entries}
        rest = old.entries[count_gone(old.entries, self.files) :]  # those are inherited
        # A file that sorts among the known ones, or a repair there, changes the baseline.
        pairs = list(zip(rest, entries[-len(self.files) :], strict=False))
        moved = any(was.stamp.name != entry.stamp.name for was, entry in pairs)
        return (
            old.basis != self.basis
            or any(is_lost(entry, now.get(entry.stamp.name)) for entry in rest)
            or (moved and not self.repairs.pending(old.entries))
            or (not moved and any(was.follows_repair != e.follows_repair for was, e in pairs))
        )

    def revision(
        self, result: PointResult, shown: Alarm | None, entries: Sequence[Entry]
    ) -> Revision | None:
        """The latest. There is a new one if an alarm has lessened, and no repair explains it."""
        old = self.old
        had, named = old.revision if old else None, {each.fault for each in result.faults}
        first_number = old.inherited.count if old and old.inherited else 0
        for alarm in (*(old.alarms if old else ()), *self.carried):
            faults = _alarming(alarm.faults)
            withdrawal = self._withdrawal_of(alarm, shown)
            is_whole = not withdrawal or (shown and set(alarm.causes) <= set(shown.causes))
            if is_whole and urgency(result.severity) >= urgency(alarm.severity) and faults <= named:
                continue
            what = f"The {alarm.severity}" + f" for {' and '.join(sorted(faults))}" * bool(faults)
            if withdrawal:
                left = " Another still stands." * is_latching(result.severity)
                text = f"{what} was {withdrawal.text}.{left}"
            elif (
                is_latching(result.severity)
                and alarm.terms != self.terms
                and not self.repairs.end(alarm, entries, first_number)
            ):
                text = f"{what} is named otherwise under the point's changed settings."
            else:
                continue
            number = 1 + (had.number if had else 0)
            return Revision(number, text, result.recordings, len(self.withdrawn))
        if had and had.withdrawals > len(self.withdrawn):  # it is undone, and not to be told
            return Revision(had.number, "", 0)
        return had


def _is_less(shown: Alarm | None, alarm: Alarm) -> bool:
    return shown is None or urgency(shown.severity) < urgency(alarm.severity)


def _is_shown_again(held: Alarm, shown: Alarm | None) -> bool:
    """As after an edit is undone, or files are put back."""
    if shown is None or _is_less(shown, held) or shown.terms != held.terms:
        return False
    return bool(held.causes) and set(held.causes) <= set(shown.causes)
