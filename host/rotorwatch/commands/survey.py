"""`rotorwatch survey`: judge every folder of a plant, and rank its machines."""

import os
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from rotorwatch.commands.options import Csv, Json, Report, Scheduler
from rotorwatch.commands.output import print_json, print_table, progress_bar
from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch.plant import Survey

app = Typer()

#: Starting a process takes about as long as judging this many points of twelve files.
_POINTS_PER_PROCESS = 25
_MOST_PROCESSES = 61  # that a pool may have on Windows


def _executor(scheduler: str | None, points: int) -> AbstractContextManager[Executor | None]:
    """Without a cluster, this computer's processors. A process starts only when it has work."""
    from rotorwatch.recordings import executor_for

    processes = min(os.cpu_count() or 1, points // _POINTS_PER_PROCESS, _MOST_PROCESSES)
    if scheduler or processes < 2:
        return executor_for(scheduler)
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context
    from signal import SIG_IGN, SIGINT, signal

    # Ctrl-C reaches the workers too, and is for this process to answer.
    return ProcessPoolExecutor(processes, get_context("spawn"), signal, (SIGINT, SIG_IGN))


def _print_survey(found: "Survey") -> None:
    """A line for each machine, and then what lies behind each that is not normal."""
    from rotorwatch.plant import ranking

    counts = (f"{n:,} {word or 'not surveyed'}" for word, n in found.counts().items() if n)
    learning = f" Of the normal, {found.learning:,} still learning." * bool(found.learning)
    print(f"{len(found.machines):,} machine(s): {', '.join(counts)}.{learning}\n")
    header = ["machine", "severity", "part", "point", "trend", "danger in", "change", "recorded"]
    rows = [
        [
            machine.name,
            ranking.severity_in_words(machine),
            ranking.part_in_words(machine),
            ranking.point_of(machine) or "",
            ranking.trend_in_words(machine.worst),
            ranking.forecast_in_words(machine.soonest),
            ranking.change_in_words(found.changes[machine.name]) if machine.severity else "",
            ranking.recorded_in_words(machine.worst),
        ]
        for machine in found.machines
    ]
    print_table(header, rows)
    lines = [
        f"{machine.name}/{point.name}: {line}"
        for machine in found.machines
        for point in machine.points
        for line in ranking.remarks_on(point)
    ]
    if lines:
        print("", *lines, sep="\n")


@app.command()
def survey(
    plant_file: Annotated[Path, Argument(metavar="PLANT.toml", help="The machines and points.")],
    state: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Keeps what was judged. [default: in your data folder]"),
    ] = None,
    afresh: Annotated[
        bool, Option("--afresh", help="Forget what was judged, and read every file.")
    ] = False,
    withdraw: Annotated[
        str | None,
        Option(metavar="MACHINE/POINT", help="First withdraw this point's alarm, as false."),
    ] = None,
    by: Annotated[str, Option(metavar="NAME", help="Who withdraws it.", show_default=False)] = "",
    note: Annotated[str, Option(metavar="TEXT", help="Why it is false.", show_default=False)] = "",
    scheduler: Scheduler = None,
    report: Report = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Judge every folder of a plant, and rank its machines."""
    from rotorwatch import plant as plants

    plant = plants.read_plant(plant_file)
    if withdraw is not None:
        plants.withdraw_alarm(plant, withdraw, by, note, state=state)
    elif by or note:
        raise InputError("--by and --note go with --withdraw MACHINE/POINT")
    with _executor(scheduler, len(plant.points)) as executor, progress_bar("Surveying") as progress:
        found = plants.survey(
            plant, state=state, afresh=afresh, executor=executor, progress=progress
        )
    if csv:
        from rotorwatch.files import write_csv

        write_csv(csv, *found.table())
    if report:
        from rotorwatch.views.survey import write_survey_report

        write_survey_report(report, found)
    print_json(found.json()) if json else _print_survey(found)
