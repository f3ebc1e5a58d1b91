"""`rotorwatch diagnose`."""

from collections.abc import Iterable
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from rotorwatch.commands.options import (
    Csv,
    Hop,
    Json,
    ModelFile,
    Report,
    with_machine,
    with_reading,
)
from rotorwatch.commands.output import print_json

if TYPE_CHECKING:
    from rotorwatch.diagnosis.frames import FrameDiagnosis
    from rotorwatch.physics import Machine
    from rotorwatch.recordings import ReadOptions

app = Typer()


def print_frames(frames: Iterable["FrameDiagnosis"], json: bool) -> None:
    for frame in frames:
        if json:
            print_json(frame.json())
        else:
            print(frame)


@app.command()
@with_reading
@with_machine
def diagnose(
    model: ModelFile,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Recordings.")],
    reading: "ReadOptions",
    machine: "Machine",
    hop: Hop = None,
    report: Report = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Run a classifier on recordings, frame by frame, exactly as a node would."""
    from rotorwatch.diagnosis import running
    from rotorwatch.models import load_model

    classifier = load_model(model)
    frames = (
        f for file in files for f in running.diagnose(classifier, file, reading, machine, hop)
    )
    if not (csv or report):
        print_frames(frames, json)
        return
    from rotorwatch.files import write_csv
    from rotorwatch.views.diagnoses import frame_rows, write_diagnosis_report

    printed, held = tee(frames)
    print_frames(printed, json)
    kept = list(held)
    if csv:
        write_csv(csv, *frame_rows(kept))
    if report:
        write_diagnosis_report(report, kept, model, hop)
