"""Options that mean the same on every command."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from rotorwatch.errors import InputError
from rotorwatch.files import legible, require_writable

Command = Callable[..., None]


def _writable(context: Context, path: Path | None) -> Path | None:
    """Checked before the work starts, and so that a slip cannot replace the recording it reads."""
    if path is None:
        return None
    require_writable(path)
    place = os.path.realpath(path)
    if path.suffix.lower() == ".csv" and sum(os.path.realpath(w) == place for w in context.obj) > 1:
        raise InputError(f"{path} is named twice, and writing would replace it: give a new name")
    return path


def _page(context: Context, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report writes a web page: give a name that ends in .html, not {path}")
    return _writable(context, path)


def output_option(*names: str, metavar: str, help: str) -> Any:
    """An option that names a file to write."""
    return Option(*names, metavar=metavar, help=help, callback=_writable)


Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Report = Annotated[
    Path | None,
    Option(metavar="FILE.html", callback=_page, help="Draw the result on one self-contained page."),
]
Csv = Annotated[Path | None, output_option(metavar="FILE.csv", help="Also write the table as CSV.")]
Data = Annotated[
    Path, Argument(metavar="DATA", help="A CSV manifest, or a folder with a subfolder per class.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file or an exported table.")]
Hop = Annotated[
    int | None,
    Option(metavar="N", min=1, max=10**9, help="Samples between frames. [default: no overlap]"),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the files over this Dask cluster.")
]


def option_group(name: str, gather: Callable[..., Any]) -> Callable[[Command], Command]:
    """A decorator that swaps a command's parameter `name` for the options of `gather`."""
    options = inspect.signature(gather).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            gathered = gather(**{option: given.pop(option) for option in options})
            command(**given, **{name: gathered})

        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for own in inspect.signature(command).parameters.values()
            for parameter in (options.values() if own.name == name else [own])
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _reading(
    rate: Annotated[
        float | None, Option(metavar="HZ", help="Samples a second, if the file does not say.")
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="g|m/s2|...", help="The unit, if the file does not say.")
    ] = None,
    scale: Annotated[float, Option(metavar="X", help="Multiply the samples by this first.")] = 1.0,
    channel: Annotated[
        list[str] | None,
        Option(metavar="C", help="A name, a unique part of one, or a column number. Repeatable."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Let --rate and --unit overrule the file.")
    ] = False,
) -> Any:
    from rotorwatch.recordings import ReadOptions

    channels = tuple(map(legible, channel or ()))
    return ReadOptions(rate_hz=rate, unit=unit, scale=scale, channels=channels, force=force)


def _machine(
    rpm: Annotated[float | None, Option(metavar="N", help="Shaft speed.")] = None,
    bearing: Annotated[
        str | None, Option(metavar="6205", help="A bearing's designation or geometry.")
    ] = None,
    orders: Annotated[
        str | None,
        Option(metavar="bpfo=..,bpfi=..", help="Fault frequencies in multiples of shaft speed."),
    ] = None,
    iso_class: Annotated[
        str | None, Option(metavar="CLASS", help="ISO 20816-3 class, such as medium-rigid.")
    ] = None,
    zones: Annotated[
        str | None, Option(metavar="AB,BC,CD", help="Your own zone limits, in mm/s.")
    ] = None,
    teeth: Annotated[
        int | None, Option(metavar="N", help="Teeth of the gear on this shaft.")
    ] = None,
    machine_file: Annotated[
        Path | None, Option("--machine", metavar="FILE.toml", help="These options, from a file.")
    ] = None,
) -> Any:
    from rotorwatch.physics import machine_from

    return machine_from(
        rpm=rpm,
        bearing=bearing,
        orders=orders,
        iso_class=iso_class,
        zones=zones,
        teeth=teeth,
        machine_file=machine_file,
    )


with_reading = option_group("reading", _reading)
with_machine = option_group("machine", _machine)
