"""The `rotorwatch` command. Each subcommand is a module here, imported only when it runs."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated

import typer

from rotorwatch import system
from rotorwatch.commands.messages import messages_shown
from rotorwatch.commands.output import flush_results
from rotorwatch.errors import RotorwatchError
from rotorwatch.files import explain

INTERRUPTED = 130  # what a shell reports after Ctrl-C

COMMANDS = {
    "demo": "See the whole story on a simulated machine, with no hardware.",
    "info": "Show what a recording holds.",
    "analyze": "Find the ISO zone and the faulty part in one recording.",
    "frequencies": "List a machine's fault frequencies, and those that coincide.",
    "health": "Learn a baseline from the first snapshots, and follow the rest.",
    "survey": "Judge every folder of a plant, and rank its machines.",
    "train": "Fit a classifier on labelled recordings.",
    "evaluate": "Score a classifier on labelled recordings.",
    "diagnose": "Run a classifier on recordings, frame by frame.",
    "export": "Write a model's table, or a folder for your own firmware.",
    "flash": "Put the firmware on a board.",
    "node": "Manage a node: its status, settings, models, alarm and waveforms.",
    "stream": "Follow live nodes, with history, a web page and MQTT.",
    "history": "Query and export what a gateway stored.",
    "login": "Manage who may act from a gateway's page: add, remove, list.",
    "simulate": "Keep a virtual node running on a serial device.",
    "hil": "Run the hardware-in-the-loop suite against a node.",
    "datasets": "Download public recordings.",
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rotorwatch {version('rotorwatch')}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Tell that a bearing or gear is failing, early, and which part."""


def _application(chosen: str | None) -> typer.Typer:
    """The command line with `chosen` loaded. The others are there by name alone, for --help."""
    app = typer.Typer(
        callback=_overview,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name, summary in COMMANDS.items():
        if name != chosen:
            app.command(name, short_help=summary)(lambda: None)
            continue
        loaded = import_module(f"{__name__}.{name}").app
        if len(loaded.registered_commands) == 1 and loaded.registered_callback is None:
            loaded.registered_commands[0].name = name
            app.registered_commands += loaded.registered_commands
        else:
            app.add_typer(loaded, name=name, help=summary, no_args_is_help=True)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line and exit with its status."""
    # Our matrices are small. After each product OpenBLAS's threads spin, and starve our own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    words = system.expand_arguments(sys.argv[1:]) if arguments is None else arguments
    system.prepare_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with messages_shown(), _results_flushed():
            app = _application(next((word for word in words if word in COMMANDS), None))
            app(words, prog_name="rotorwatch", obj=words)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # whoever reads has seen enough
        sys.exit(1)
    except RotorwatchError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{explain(error)}")
    except MemoryError:
        sys.exit("error: there is not enough memory for this input; split it into smaller parts")


@contextmanager
def _results_flushed() -> Iterator[None]:
    """A closed pipe or a full disk shows here, and not as a traceback in Python's last flush."""
    try:
        yield
    finally:
        try:
            flush_results()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            error.filename = "standard output"
            raise system.output_error(error) from None
