"""`make accuracy`: prints the tables of docs/maintainers/accuracy.md. A missed target fails."""

import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tools.accuracy import forecast, speed, tasks, trust
from tools.accuracy.rigs import HEALTHY, Bench, at, by_part, without_speeds
from tools.accuracy.tables import print_heading, print_row

Row = tuple[str, float, float | None]
"""What was measured, its share, and the most that it is meant to be."""


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"


def accuracy(bench: Bench) -> bool:
    print_heading("Task", "`auto`", "Worst trial", "`klid`", "SVM", "Forest", "Target")
    met = True
    for task in (*tasks.TASKS, *tasks.HARDER_TASKS):
        trials = list(task.trials(bench))
        ours, klid = (task.ours(bench, trials, method) for method in ("auto", "klid"))
        mean = float(np.mean(ours))
        shares = (mean, min(ours), float(np.mean(klid)), *task.peers(trials).values(), task.target)
        print_row(task.name, *map(percent, shares))
        met &= mean >= (task.target or 0)
    return met


def unseen_faults(bench: Bench) -> bool:
    print_heading("One fault left out of", "Called healthy", "Called unknown", "Healthy stays")
    met = True
    for name, sets, promised, least_unknown in (
        ("CWRU, 10 classes", [bench.cwru], True, 0.9),
        ("CWRU, 10 classes, 0 and 2 hp only", [at(bench.cwru, 0, 2)], True, 0.9),
        ("CWRU, 4 classes", [by_part(bench.cwru)], True, 0.9),
        ("ADI, 13 classes, each speed alone", trust.each_speed(bench.adi), True, 0),
        ("ADI, 7 classes, each speed alone", trust.each_speed(by_part(bench.adi)), True, 0),
        ("ADI, 4 classes, each speed alone", trust.each_speed(bench.adi_bearings), True, 0),
        ("ADI, 7 classes, all speeds together", [by_part(bench.adi)], False, 0),
    ):
        found = trust.fault_left_out(bench, sets)
        print_row(name, *map(percent, vars(found).values()))
        safe = found.fault_healthy <= 0.01 and found.healthy_healthy >= 0.9
        met &= (safe or not promised) and found.fault_unknown >= least_unknown
    return met


def each_method(bench: Bench) -> bool:
    print_heading(
        "ADI's unbalance, taught", "Method", "Called healthy", "Called unknown", "Healthy stays"
    )
    adi, met = by_part(bench.adi), True
    two = [r for r in adi if r.part in (HEALTHY, "inner-race")]
    for name, known in (
        ("All else", [r for r in adi if r.part != "unbalance"]),
        ("Healthy and the bearing faults", bench.adi_bearings),
        ("Healthy and inner race", two),
        ("The same, no speeds given", without_speeds(two)),
    ):
        for method in ("auto", "klid", "chmm"):
            found = trust.unbalance_left_out(bench, known, method)
            print_row(name, f"`{method}`", *map(percent, vars(found).values()))
            met &= found.fault_healthy <= 0.01 and found.healthy_healthy >= 0.9
    return met


def between_speeds(bench: Bench) -> bool:
    print_heading("A middle speed and one fault left out of", "Healthy stays", "Called healthy")
    met = True
    for name, records in (
        ("ADI, 13 classes", bench.adi),
        ("ADI, 7 classes", by_part(bench.adi)),
        ("ADI, 4 classes", bench.adi_bearings),
    ):
        stays, called_healthy = trust.speed_left_out(bench, records)
        print_row(name, percent(stays), percent(called_healthy))
        met &= stays >= 0.8 and called_healthy <= 0.01
    return met


def checks(bench: Bench) -> Iterator[Row]:
    faults, left_out = bench.cwru_faults, tasks.each_condition_left_out
    between = trust.unknown_share(bench, trust.between_loads(bench))
    yield "Unknown: CWRU, at a load between two trained ones", between, 0.05
    for name, trials in (
        ("CWRU, one load to another", tasks.across_loads(bench)),
        ("CWRU, to and from no load", tasks.to_and_from_no_load(bench)),
        ("ADI, 13 classes, one speed left out", left_out(bench.adi)),
        ("gearbox, one load left out", left_out(bench.gearbox)),
    ):
        yield f"Unknown: {name}", trust.unknown_share(bench, trials), None
    for name, trials in (
        ("CWRU, 0 hp to 2 hp and back", left_out(at(bench.cwru, 0, 2))),
        ("gearbox, one load left out", left_out(bench.gearbox)),
        ("ADI, 4 classes, one speed left out", left_out(bench.adi_bearings)),
    ):
        yield f"Healthy stays: {name}", trust.healthy_stays(bench, trials), None
    for name, known, new in (
        ("CWRU, 1 hp to 3 hp", at(faults, 1), at(faults, 3)),
        ("ADI, 13 classes, 1800 rpm left out", *list(left_out(bench.adi))[2]),
    ):
        lost = trust.recall_lost_to_imbalance(bench, known, new)
        yield f"Recall lost to a class ten times as large: {name}", lost, 0.02
    for name, records, classes in (("CWRU", faults, 9), ("ADI", bench.adi, 13)):
        score = trust.shuffled_score(bench, records)
        name = f"Printed score, labels shuffled: {name} (chance is {percent(1 / classes)})"
        yield name, score, 1 / classes + 0.05


def other_checks(bench: Bench) -> bool:
    print_heading("Check", "Result", "At most")
    met = True
    for name, share, most in checks(bench):
        print_row(name, percent(share), percent(most))
        met &= most is None or share <= most
    return met


def speeds(bench: Bench) -> bool:
    print_heading("Recordings and speed", "Result", "Target")
    rows = list(speed.figures(bench.data))
    for name, result, target, met in rows:
        print_row(name, result, target if met else f"{target}, **missed**")
    return all(met for *_, met in rows)


def main() -> None:
    data = os.environ.get("ROTORWATCH_DATA")
    if not data:
        sys.exit("set ROTORWATCH_DATA to the recordings of docs/maintainers/accuracy.md")
    parts = {"tasks": accuracy, "unseen": unseen_faults, "between": between_speeds}
    parts |= {"methods": each_method, "checks": other_checks, "speed": speeds}
    chosen = sys.argv[1:] or list(parts)
    parts["forecast"] = lambda bench: forecast.tables(
        bench.data
    )  # docs/reference/health.md's, on request
    if not set(chosen) <= set(parts):
        sys.exit(f"usage: python -m tools.accuracy [{' '.join(parts)}]")
    logging.disable(logging.WARNING)  # or each gearbox trial would say that it is large for a node
    with TemporaryDirectory() as scratch:
        bench = Bench(Path(data), Path(scratch))
        met = [parts[name](bench) for name in chosen]
    if not all(met):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
