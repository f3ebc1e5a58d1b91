"""Which alarm stands once a folder's files, its settings or the build have changed.

Only three things end one: a repair, a withdrawal, and its own recordings if they show none under
corrected settings. The last two are told as a revision.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from rotorwatch.bindings.health import Health
from rotorwatch.health.run import HealthRun
from rotorwatch.health.snapshots import was_measured
from rotorwatch.plant.listing import Stamp
from rotorwatch.plant.matching import count_gone, is_lost
from rotorwatch.plant.opinion import overruling
from rotorwatch.plant.references import references_in
from rotorwatch.plant.repairs import Repairs
from rotorwatch.plant.results import Heard, PointResult, Sign, is_latching, urgency
from rotorwatch.plant.state import Alarm, Entry, Inherited, Ledger, Revision, Terms
from rotorwatch.plant.withdrawals import Withdrawal, withdrawal_of

Latched = tuple[str, Heard | None] | None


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


def _causes(entries: Sequence[Entry], inherited: Inherited | None) -> tuple[int, ...]:
    since = _since_repair(entries)
    earlier = inherited.causes if inherited and not (since and since[0].follows_repair) else ()
    return (*earlier, *(entry.origin.checksum for entry in since if entry.is_alarming))


def _readable(entries: Sequence[Entry]) -> tuple[int, ...]:
    return tuple(entry.origin.checksum for entry in _since_repair(entries) if entry.seconds)


@dataclass(frozen=True)
class Standing:
    """One pass from the `old` ledger, if any, to the present `files`."""

    old: Ledger | None
    files: Sequence[Stamp]
    repairs: Repairs
    withdrawn: Sequence[Withdrawal]
    basis: str
    terms: Terms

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

    def held(
        self,
        result: PointResult,
        run: HealthRun,
        entries: Sequence[Entry],
        inherited: Inherited | None,
    ) -> Alarm | None:
        """The alarm that other files, another baseline or another build would lessen."""
        if (old := self.old) is None:
            return None

        def stands(alarm: Alarm | None) -> Alarm | None:
            is_void = alarm and (
                withdrawal_of(alarm.causes, self.withdrawn)
                or self._is_judged_anew(alarm, run, entries, inherited)
            )
            return None if is_void else alarm

        held, alarm = stands(old.held), stands(old.alarm)
        is_less = alarm and urgency(result.severity) < urgency(alarm.severity)
        if alarm and is_less and self._has_lost_grounds(old, entries):
            graver = held if held and held.severity == alarm.severity else alarm
            held = structs.replace(graver, causes=alarm.causes)  # which has those of both
        first_number = inherited.count if inherited else 0
        return None if held and self.repairs.end(held, entries, first_number) else held

    def _has_lost_grounds(self, old: Ledger, entries: Sequence[Entry]) -> bool:
        now = {entry.stamp.name: entry for entry in entries}
        rest = old.entries[count_gone(old.entries, self.files) :]  # those are inherited
        # One that sorts among the known files may have gone into the baseline.
        pairs = zip(rest, entries[-len(self.files) :], strict=False)
        moved = any(was.stamp.name != entry.stamp.name for was, entry in pairs)
        return (
            old.basis != self.basis
            or any(is_lost(entry, now.get(entry.stamp.name)) for entry in rest)
            or (moved and not self.repairs.pending(old.entries))
        )

    def _is_judged_anew(
        self, alarm: Alarm, run: HealthRun, entries: Sequence[Entry], inherited: Inherited | None
    ) -> bool:
        """Whether the same recordings and baseline have had a full hearing under other settings."""
        was, now, terms = alarm.recordings, _readable(entries), self.terms
        if alarm.terms.learning != terms.learning or alarm.terms.settings == terms.settings:
            return False
        if inherited and not inherited.lost and now and now[0] in was:
            was = was[was.index(now[0]) :]
        pairs = zip(entries, run.snapshots, strict=True)
        heard = {entry.origin.checksum for entry, each in pairs if was_measured(each.health)}
        return bool(was) and now[: len(was)] == was and heard.issuperset(alarm.causes)

    def alarm(
        self,
        result: PointResult,
        entries: Sequence[Entry],
        inherited: Inherited | None,
        held: Alarm | None,
    ) -> Alarm | None:
        if result.severity is None or not is_latching(result.severity):
            return None
        first = next((entry for entry in entries if entry.stamp.text == result.since), None)
        causes = [*_causes(entries, inherited), *(held.causes if held else ())]
        causes += [first.origin.checksum] if first else []
        return Alarm(
            result.severity,
            result.faults,
            result.last_date,
            self.repairs.known,
            (first.date if first else None) or (held.began if held else None),
            tuple(dict.fromkeys(causes)),
            _readable(entries),
            self.terms,
        )

    def revision(self, result: PointResult, entries: Sequence[Entry]) -> Revision | None:
        """The latest. There is a new one if an alarm has lessened, and no repair explains it."""
        old = self.old
        if old is None or (alarm := old.alarm) is None:
            return old.revision if old else None
        named = {each.fault for each in alarm.faults if is_latching(each.severity)}
        is_less = urgency(result.severity) < urgency(alarm.severity)
        is_less |= not named <= {each.fault for each in result.faults}
        what = f"The {alarm.severity}" + f" for {' and '.join(sorted(named))}" * bool(named)
        if is_less and (withdrawal := withdrawal_of(alarm.causes, self.withdrawn)):
            text = f"{what} was {withdrawal.text}."
        elif is_less and alarm.terms.settings != self.terms.settings and not self._ends(entries):
            text = (
                f"{what} does not stand under the point's changed settings. If that change is a "
                "mistake, undo it."
            )
        else:
            return old.revision
        return Revision(1 + (old.revision.number if old.revision else 0), text, result.recordings)

    def _ends(self, entries: Sequence[Entry]) -> bool:
        old = self.old
        first_number = old.inherited.count if old and old.inherited else 0
        return bool(old and old.alarm and self.repairs.end(old.alarm, entries, first_number))
