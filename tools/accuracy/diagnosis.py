"""`python -m tools.accuracy.diagnosis`: how `analyze` does on the public recordings."""

import csv
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rotorwatch.analysis.reference import compared
from rotorwatch.analysis.results import Analysis
from rotorwatch.analysis.workflow import analyze
from rotorwatch.bindings.families import BEARING_PARTS
from rotorwatch.physics import Machine, machine_from
from rotorwatch.physics.catalogue import look_up
from rotorwatch.physics.estimates import estimate, sizes_in
from rotorwatch.physics.train import ONLY_SHAFT, Bearing, Shaft
from rotorwatch.recordings import ReadOptions, list_snapshots
from tools.accuracy.tables import print_heading, print_row

BEARING_FAULTS = (*BEARING_PARTS, "bearing")
BEARING_6205 = look_up("6205")
IMS = machine_from(rpm=2000, bearing="ZA-2115")
IMS_READING = ReadOptions(rate_hz=20_480, unit="g", channels=("1",))
IMS_ONSET, IMS_STOP = 532, 982


@dataclass(frozen=True)
class Case:
    """A recording's true condition, and what `analyze` made of it."""

    label: str
    found: Analysis

    def faults(self, confidence: str) -> set[str]:
        """Those that were found with that confidence."""
        return {each.fault for each in self.found.findings if each.confidence == confidence}

    @property
    def right(self) -> bool:
        """Whether the true fault is the one that is named."""
        return self.found.fault == self.label

    @property
    def wrong(self) -> bool:
        """Whether a part of a bearing is clearly blamed that is not the damaged one."""
        allowed = {self.label, "bearing"} if self.label in BEARING_PARTS else set()
        return bool(self.faults("clear") & set(BEARING_FAULTS) - allowed)

    @property
    def weak(self) -> bool:
        """Whether a bearing shows weak signs, with none named."""
        named = self.faults("clear") & set(BEARING_FAULTS)
        return not named and bool(self.faults("weak") & set(BEARING_FAULTS))


def cwru(data: Path, bearing: Bearing | None = BEARING_6205) -> Iterator[Case]:
    """The drive end of the 36 faults of up to 0.021 in, and of the two healthy records."""
    for row in _manifest(data / "cwru"):
        if row["size_in"] != "0.028":
            reading = ReadOptions(rate_hz=float(row["rate"]), unit="g", channels=("DE",))
            machine = Machine(
                float(row["rpm"]), shafts=(Shaft(ONLY_SHAFT, (bearing,) if bearing else ()),)
            )
            yield Case(row["label"], analyze(data / "cwru" / row["path"], machine, reading))


def adi(data: Path) -> Iterator[Case]:
    """At an assumed 40 mV/g, and with the bearing whose orders fit its faults."""
    for row in _manifest(data / "adi"):
        machine = machine_from(rpm=float(row["rpm"]), bearing="6203")
        reading = ReadOptions(unit="g", scale=25)
        yield Case(row["label"], analyze(data / "adi" / row["path"], machine, reading))


def ims(data: Path, step: int = 1) -> Iterator[Case]:
    """Bearing 1 of test 2. Its onset is model-labelled."""
    for index, path in list(enumerate(list_snapshots(data / "ims")))[:IMS_STOP:step]:
        yield Case(
            "healthy" if index < IMS_ONSET else "outer-race", analyze(path, IMS, IMS_READING)
        )


def sound_ims(data: Path) -> Iterator[Case]:
    """Test 1, weeks before any damage, with no geometry."""
    for path in list_snapshots(data / "ims1"):
        yield Case("healthy", analyze(path, machine_from(rpm=IMS.rpm), IMS_READING))


def gearbox(data: Path) -> Iterator[Case]:
    """With the rate, speed and first stage that its lines fit, and no bearing's geometry."""
    shafts = Shaft("input"), Shaft("intermediate", driven_by="input", gear=(32, 80))
    for path in sorted((data / "gearbox").glob("*/*.csv")):
        found = analyze(path, Machine(rpm=29.7 * 60, shafts=shafts), ReadOptions(rate_hz=12_800))
        yield Case("gear-tooth" if path.parent.name == "broken-tooth" else "healthy", found)


def field(data: Path) -> Iterator[Case]:
    """Two slow bearings that are said to be faulty, with the orders that their files give."""
    from pymatreader import read_mat

    for path in sorted((data / "field").glob("*.mat")):
        given = read_mat(path)["bearing"]
        parts = {"bpfo": "outer", "bpfi": "inner", "bsf": "ball", "ftf": "cage"}
        orders = {order: float(given[part]) for order, part in parts.items()}
        machine = machine_from(rpm=60 * given["rate"], orders=orders)
        yield Case("bearing", analyze(path, machine, ReadOptions(unit="g")))


def missed(cases: Sequence[Case]) -> list[Case]:
    """The faulty ones that are called normal."""
    return [each for each in cases if each.label != "healthy" and each.found.severity == "normal"]


def with_reference(case: Case, cases: Sequence[Case]) -> Analysis:
    """Compared with the other healthy recording whose speed is nearest."""
    healthy = (each.found for each in cases if each.label == "healthy" and each is not case)
    nearest = min(healthy, key=lambda found: abs(found.speed.shaft_hz - case.found.speed.shaft_hz))
    return compared(case.found, nearest)


def _manifest(folder: Path) -> list[dict[str, str]]:
    with (folder / "recordings.csv").open() as file:
        return list(csv.DictReader(file))


def _print(name: str, cases: Sequence[Case], *labels: str) -> None:
    chosen = [case for case in cases if case.label in labels]
    counts = (
        len(chosen),
        sum(case.right for case in chosen),
        sum(case.wrong for case in chosen),
        sum(case.weak for case in chosen),
        sum(case.found.severity == "normal" for case in chosen),
    )
    print_row(name, *map(str, counts))


def _print_ranges(name: str, chosen: Sequence[Case], cases: Sequence[Case]) -> None:
    """Of each recording's highest channel."""
    figures = [
        (
            max(channel.kurtosis or 0 for channel in channels),
            max(found.depth for channel in channels for found in channel.evidence),
            max(channel.velocity_rms_mm_s or 0 for channel in channels),
        )
        for channels in (case.found.channels for case in chosen)
    ]
    ranges = (f"{min(each):.2g} to {max(each):.2g}" for each in zip(*figures, strict=True))
    still = sum(with_reference(case, cases).severity == "normal" for case in missed(chosen))
    print_row(name, str(len(chosen)), *ranges, str(still) if missed(chosen) else "")


def main() -> None:
    """Print a row for each set and condition."""
    data = Path(os.environ["ROTORWATCH_DATA"])
    print_heading(
        "Recordings",
        "Count",
        "Named rightly",
        "Wrong bearing part",
        "Weak bearing signs",
        "`normal`",
    )
    cases = list(cwru(data))
    rigs = {"CWRU": cases}
    _print("CWRU, faults", cases, *BEARING_PARTS)
    _print("CWRU, healthy", cases, "healthy")
    _print("CWRU, race faults, no geometry", list(cwru(data, None)), "outer-race", "inner-race")
    estimated = list(cwru(data, estimate(sizes_in("6205")[0])))
    _print("CWRU, faults, orders estimated", estimated, *BEARING_PARTS)
    cases = rigs["ADI"] = list(adi(data))
    _print("ADI, unbalanced", cases, "unbalance")
    _print("ADI, bearing faults", cases, *BEARING_PARTS)
    _print("ADI, bent or misaligned", cases, "bent-shaft", "misalignment")
    _print("ADI, healthy", cases, "healthy")
    cases = list(ims(data))
    _print(f"IMS, before snapshot {IMS_ONSET}", cases, "healthy")
    _print("IMS, from there on", cases, "outer-race")
    _print("IMS test 1, healthy, no geometry", list(sound_ims(data)), "healthy")
    cases = list(gearbox(data))
    _print("Gearbox, broken tooth", cases, "gear-tooth")
    _print("Gearbox, healthy", cases, "healthy")
    _print("Slow bearings in service", list(field(data)), "bearing")
    measures = "Kurtosis", "Depth of a bearing's lines", "mm/s"
    print_heading("Recordings", "Count", *measures, "`normal` against a healthy reference")
    for rig, cases in rigs.items():
        _print_ranges(f"{rig}, healthy", [each for each in cases if each.label == "healthy"], cases)
        _print_ranges(f"{rig}, faulty but `normal`", missed(cases), cases)


if __name__ == "__main__":
    main()
