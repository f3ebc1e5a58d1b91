"""Brings a folder point's ledger up to its files, reading as few of them as it can."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, takewhile

from msgspec import msgpack, structs

from rotorwatch import system
from rotorwatch.analysis.results import Analysis
from rotorwatch.bindings.monitor import ALONE_S, MIN_LEARNING, judges_alone
from rotorwatch.bindings.monitor_image import ForeignImageError
from rotorwatch.errors import InputError
from rotorwatch.files import legible
from rotorwatch.health.arrivals import Arrivals
from rotorwatch.health.follower import Follower, Mark, Opening
from rotorwatch.health.plan import longest_opening_step_s
from rotorwatch.health.run import HealthRun, Snapshot
from rotorwatch.health.snapshots import was_measured
from rotorwatch.health.sources import VOTERS, Named, as_snapshot, snapshots_of
from rotorwatch.health.times import date_of
from rotorwatch.models import Model, load_model
from rotorwatch.plant.late import late_files
from rotorwatch.plant.listing import MAX_RECORDINGS, Stamp, checksum_of
from rotorwatch.plant.matching import count_gone, is_same, with_copies
from rotorwatch.plant.opinion import Opinion, analysis_of, counted_signs, opinion_of
from rotorwatch.plant.points import FolderSettings, Point, RecordedRepair
from rotorwatch.plant.progress import Progress, software
from rotorwatch.plant.references import Compared, compare, references_in
from rotorwatch.plant.repairs import Repairs, placed_repairs
from rotorwatch.plant.results import PointResult, Sign
from rotorwatch.plant.standing import Standing, is_alarming, latched_after
from rotorwatch.plant.state import Alarm, Entry, Ledger, Origin, Terms
from rotorwatch.plant.summary import (
    comes_often,
    last_measured,
    summarised,
    with_damage_since_repair,
    with_held,
    with_late,
    with_louder,
    with_revision,
)
from rotorwatch.plant.withdrawals import Withdrawal, withdrawal_of
from rotorwatch.recordings import Recording, SignalSpec, is_simulated, read_with
from rotorwatch.recordings.lost_channels import read_remaining
from rotorwatch.recordings.ordering import in_natural_order

#: The default baselines: a quarter of a year of monthly rounds, and what `health` advises.
ROUTE_BASELINE, LOGGER_BASELINE = 3, 100

Read = tuple[Stamp, Recording | str]


@dataclass(frozen=True)
class Judged:
    """Of the `known` snapshots the first `kept` are as they were, and `snapshots` follow those."""

    result: PointResult
    ledger: Ledger
    signal: SignalSpec
    known: int
    kept: int
    snapshots: tuple[Snapshot, ...]


class Judging:
    """One pass over a point's `files`, of which there is at least one."""

    def __init__(
        self,
        point: Point,
        folder: FolderSettings,
        files: Sequence[Stamp],
        old: Ledger | None,
        recorded: tuple[RecordedRepair, ...] = (),
        withdrawn: tuple[Withdrawal, ...] = (),
        carried: tuple[Alarm, ...] = (),
    ) -> None:
        self._carried = carried
        self._point, self._folder, self._files, self._old = point, folder, files, old
        self._repairs = Repairs(folder.repaired, recorded)
        self._origins = {e.stamp.name: e.origin for e in old.entries} if old else {}
        self._batch = 1 + max((origin.batch for origin in self._origins.values()), default=0)
        self._model = folder.model and load_model(folder.model).require("baseline")
        self._inherited = old.inherited if old else None
        model = self._model and self._model.table.identity
        settings = replace(point.machine, name=None), folder.reading, sorted(point.limits.items())
        learning = model, folder.baseline, folder.interval_s, folder.reading.channels
        self._terms, self._withdrawn = Terms(repr(settings), repr(learning)), withdrawn
        self._basis = repr((software(), self._terms, withdrawn))
        self._before = Progress.of(old) if old and old.basis == self._basis else None
        self._analysed: Opinion | None = None

    def run_so_far(self) -> HealthRun | None:
        """As the ledger has it, or None if it was judged with other settings."""
        if self._before is None:
            return None
        follower = self._follower(self._before.opening, self._before.baseline)
        try:
            follower.resume(self._before.record, self._before.marks[-1])
        except ForeignImageError:
            return None
        return follower.run(self._folder.interval_s, self._folder.reading.force)

    def judged(self) -> Judged:
        self._old = self._old and with_copies(self._old, self._folder.path, self._files)
        placed = placed_repairs(self._folder.repaired, self._files, self._old)
        self._repairs = replace(self._repairs, placed=placed)
        try:
            return self._judged()
        except ForeignImageError:
            self._before = None
            return self._judged()

    def _judged(self) -> Judged:
        known, before = self._old.entries if self._old else (), self._before
        gone = count_gone(known, self._files)
        reading = repr(self._folder.reading)
        standing = Standing(
            self._old,
            self._files,
            self._repairs,
            self._withdrawn,
            self._basis,
            self._terms,
            self._carried,
        )
        reads: Iterator[Read]
        if before and (mark := self._usable_mark(before, known, gone)):
            opening, baseline, entries = before.opening, before.baseline, list(known[: mark.count])
            follower = self._follower(opening, baseline)
            follower.resume(before.record, mark)
            reads = map(self.read, self._files[mark.count - gone :])
        else:
            self._inherited = standing.inherited(gone, reading, self._model is not None)
            opening, baseline, interval_s, reads = self._open()
            follower, entries, gone = self._follower(opening, baseline, interval_s), [], 0

        marks = [m for m in before.marks if m.count < len(entries)][-1:] if before else []
        for stamp, read in reads:
            if stamp is self._files[-1]:
                marks = [follower.mark()]
            entries.append(self._take(follower, opening, stamp, read, entries))
        run = follower.run(self._folder.interval_s, self._folder.reading.force)
        opinion = self._opinion(run, entries, opening)
        marks.append(follower.mark())
        late_stamps = late_files(entries, self._old, bool(self._repairs.pending(entries)))
        late = tuple(self._late_opinion(stamp, run, opening) for stamp in late_stamps)
        result = summarised(run, entries, opinion, self._inherited, self._point.limits)
        result = with_louder(with_late(result, late), run, entries, late_stamps)
        result, cause = self._since_repair(result, run, entries, late)
        alarm = standing.alarm(result, entries, self._inherited)
        held = standing.held(alarm, entries, self._first_number)
        if not self._repairs.awaited(entries):
            result = with_held(result, held, entries)
        if revision := standing.revision(result, alarm, entries):
            result = with_revision(result, revision)
        result = self._completed(result, entries, gone)
        record = follower.record()
        progress = Progress(opening, baseline, record, tuple(marks), opinion, late, cause)
        table = run.baseline.table.data if run.baseline else None
        ledger = Ledger(
            tuple(entries),
            self._inherited,
            reading,
            table,
            self._basis,
            msgpack.encode(progress),
            alarm,
            held[0] if held else None,
            late_stamps,
            self._repairs.placed,
            revision,
            held[1:],
            self._terms,
        )
        earlier = zip(before.record.snapshots if before else (), run.snapshots, strict=False)
        kept = len(list(takewhile(lambda pair: pair[0] == pair[1], earlier)))
        return Judged(result, ledger, run.signal, len(known), kept, run.snapshots[kept:])

    @property
    def _first_number(self) -> int:
        return self._inherited.count if self._inherited else 0

    def _usable_mark(self, before: Progress, known: Sequence[Entry], gone: int) -> Mark | None:
        """The latest up to which nothing has changed. The first `gone` files were moved away."""
        if gone + len(self._files) > MAX_RECORDINGS:
            return None
        ends = [known[-1].stamp.text, self._files[0].text]
        if gone == len(known) and in_natural_order(ends) != ends:
            return None
        same = gone + len(list(takewhile(is_same, zip(known[gone:], self._files, strict=False))))
        earlier: list[Entry] = []
        for entry in known[:same]:
            number = self._first_number + len(earlier)
            repaired = self._repairs.before(number, entry, earlier)
            if repaired != entry.follows_repair:
                break
            earlier.append(entry)
        for mark in reversed(before.marks):
            # Until all the first few are there, the next one has a say in what they decide.
            decided = gone or sum(not entry.problem for entry in known[: mark.count]) >= VOTERS
            if gone <= mark.count <= len(earlier) and decided:
                return mark
        return None

    def _saved(self) -> Model | None:
        table = self._inherited and self._inherited.baseline
        return self._model or (Model.from_table(table) if table else None)

    def _follower(
        self, opening: Opening, baseline: int | None, interval_s: float | None = None
    ) -> Follower:
        point = self._point
        arrivals = Arrivals(interval_s, first_alone=self._model is not None)
        return Follower(opening, point.machine, baseline, self._saved(), point.limits, arrivals)

    def read(self, stamp: Stamp) -> Read:
        """The recording, or why there is none."""
        path, options = self._folder.path / os.fsdecode(stamp.name), self._folder.reading
        options = self._model.signal.reading(options) if self._model else options
        try:
            recording = read_remaining(partial(read_with, path), options)
            return stamp, replace(recording, source=stamp.text)
        except InputError as error:
            if system.may_pass(error.__cause__):  # so that it is tried again with the next file
                stamp = structs.replace(stamp, touched_ns=0)
            return stamp, legible(str(error).replace(str(path), stamp.text))

    def _open(self) -> tuple[Opening, int | None, float | None, Iterator[Read]]:
        """Read the first few files, which decide the signal, the baseline and the interval."""
        reads, first = map(self.read, self._files), []
        voters: list[Named] = []
        for stamp, read in reads:
            first.append((stamp, read))
            voters += [(stamp.text, read)] if isinstance(read, Recording) else []
            if len(voters) == VOTERS:
                break
        if not voters:
            raise InputError(f"none of its files can be read. {first[-1][1]}")
        saved, folder = self._saved(), self._folder
        source = snapshots_of(iter(voters), None, folder.reading, saved.signal if saved else None)
        step_s = longest_opening_step_s(source, folder.interval_s)
        usual = (
            ROUTE_BASELINE if judges_alone(step_s) else LOGGER_BASELINE if step_s else MIN_LEARNING
        )
        baseline = None if saved else folder.baseline or usual
        # So few snapshots make a baseline only on a route, so undated ones are taken to be one.
        route = not step_s and (folder.baseline or MIN_LEARNING) < MIN_LEARNING
        opening = Opening.of(source, self._point.machine, saved)
        return opening, baseline, ALONE_S if route else folder.interval_s, chain(first, reads)

    def _take(
        self,
        follower: Follower,
        opening: Opening,
        stamp: Stamp,
        read: Recording | str,
        earlier: Sequence[Entry],
    ) -> Entry:
        try:
            read = read if isinstance(read, str) else as_snapshot(read, opening.signal)
        except InputError as error:
            read = str(error)
        origin = self._origin(stamp)
        date = date_of(None if isinstance(read, str) else read.started, stamp.text)
        if withdrawal := withdrawal_of([origin.checksum], self._withdrawn):
            read = f"{stamp.text}, whose alarm was {withdrawal.text}"
        recording, problem = (None, read) if isinstance(read, str) else (read, None)
        entry = Entry(stamp, date, 0.0, problem, False, None, origin, is_withdrawn=bool(withdrawal))
        if repaired := self._repairs.before(self._first_number + len(earlier), entry, earlier):
            follower.repair()
        machine, analysis = follower.machine, None
        if recording and machine.rpm_range and not recording.rpm:
            analysis = analysis_of(recording, machine, opening.own_speeds)
            recording = replace(recording, rpm=opinion_of(stamp, analysis).rpm)
        used = follower.take(stamp.text, recording)
        health = follower.snapshots[-1].health
        signs: tuple[Sign, ...] = ()
        last_dated = next(([each] for each in reversed(earlier) if each.date), [])
        often, compared = comes_often([*last_dated, entry], self._folder.interval_s), Compared()
        # No indicator of the monitor foretells what `analyze` finds, so none can spare it a file.
        if used and was_measured(health) and (analysis or health.raised or not often):
            analysis = analysis or analysis_of(used, machine, opening.own_speeds)
            self._analysed = opinion_of(stamp, analysis)
            if isinstance(analysis, Analysis) and not often:
                references = [] if repaired else references_in(earlier, self._inherited)
                exempt = [*self._point.limits, *["level"] * bool(self._model)]
                compared = compare(stamp.text, analysis, health, references, exempt)
            signs = (*self._analysed.signs, *compared.signs)
            signs = counted_signs(signs, self._point.limits, often)
        before = earlier[-1] if earlier and not repaired else None
        return structs.replace(
            entry,
            seconds=used.length / opening.signal.rate_hz if used else 0.0,
            follows_repair=repaired,
            latched=latched_after(health, signs, before.latched if before else None),
            learned=not repaired
            and health.learning_percent is None
            and bool(used or (before and before.learned)),
            signs=signs,
            is_alarming=is_alarming(health, signs),
            reference=compared.reference,
            comparison=compared.comparison,
        )

    def _origin(self, stamp: Stamp) -> Origin:
        """A time that has yet to come was wrong, so a new one puts it right."""
        checksum, had = checksum_of(self._folder.path, stamp.name), self._origins.get(stamp.name)
        if had and had.checksum == checksum and had.written_ns < time.time_ns():
            return had
        return Origin(checksum, stamp.written_ns, stamp.touched_ns, self._batch)

    def _opinion(
        self, run: HealthRun, entries: Sequence[Entry], opening: Opening
    ) -> Opinion | None:
        """On the last recording in which the machine ran."""
        if (measured := last_measured(run)) is None:
            return None
        stamp, had = entries[measured.index].stamp, self._before and self._before.opinion
        for known in (self._analysed, had):
            if known and known.of == stamp:
                return known
        held = dict(filter(None, (run.comparison.before, run.comparison.after)))
        return _opinion_on(stamp, held.get(measured.index) or self.read(stamp)[1], run, opening)

    def _late_opinion(self, stamp: Stamp, run: HealthRun, opening: Opening) -> Opinion:
        for had in self._before.late if self._before else ():
            if had.of == stamp:
                return had
        opinion = _opinion_on(stamp, self.read(stamp)[1], run, opening)
        signs = (sign for sign in opinion.signs if sign.heard.fault not in self._point.limits)
        return replace(opinion, signs=tuple(signs))

    def _since_repair(
        self, result: PointResult, run: HealthRun, entries: Sequence[Entry], late: Sequence[Opinion]
    ) -> tuple[PointResult, str | None]:
        """While no recording is dated after a repair. Also gives any late file that decides it."""
        if self._repairs.awaited(entries):  # someone has put their name to it
            result = result.awaiting("No recording has come since the repair: measure again.")
        elif self._repairs.misdated(entries):
            result = result.doubted(
                f"{entries[-1].stamp.text} came after the repair, and is dated before it: check "
                "the collector's clock, and measure again."
            )
        if not (late and (repair := self._repairs.pending(entries))):
            return result, None
        known = {entry.stamp for entry in entries if entry.origin.checksum in repair.checksums}
        new = [opinion for opinion in late if opinion.of not in known]
        found = with_damage_since_repair(result, run, entries, new)
        return found, None if found.severity == result.severity else found.since

    def _completed(self, result: PointResult, entries: Sequence[Entry], gone: int) -> PointResult:
        notes = self._repairs.unmet(entries, self._first_number)
        if gone := gone + self._first_number:
            notes.append(f"The first {gone:,} recording(s) have left the folder, and still count.")
        last = self._folder.path / os.fsdecode(entries[-1].stamp.name)
        return replace(result.noted(*notes), simulated=is_simulated(last))


def _opinion_on(stamp: Stamp, read: Recording | str, run: HealthRun, opening: Opening) -> Opinion:
    if isinstance(read, str):
        return opinion_of(stamp, read)
    recording = as_snapshot(read, run.signal)
    return opinion_of(stamp, analysis_of(recording, run.machine, opening.own_speeds))
