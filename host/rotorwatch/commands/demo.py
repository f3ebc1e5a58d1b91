"""`rotorwatch demo`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from rotorwatch.commands.options import Json
from rotorwatch.commands.output import print_json

app = Typer()


@app.command()
def demo(
    keep: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep the recordings, model and node here.")
    ] = None,
    json: Json = False,
) -> None:
    """Train, push, and stream a developing fault, all on a simulated machine."""
    from rotorwatch.demo import story

    if json:
        print_json(asdict(story.demo(lambda line: None, keep)))
    else:
        story.demo(partial(print, flush=True), keep)
