"""Run every paper_NAME module, or the named ones, on the recordings in ROTORWATCH_DATA."""

import argparse
import os
from importlib import import_module
from pathlib import Path

from rotorwatch.errors import RotorwatchError
from tools.reproduce.report import Report

PREFIX = "paper_"


def main() -> None:
    modules = Path(__file__).parent.glob(f"{PREFIX}*.py")
    everything = sorted(path.stem.removeprefix(PREFIX) for path in modules)
    parser = argparse.ArgumentParser("python -m tools.reproduce", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(everything))
    parser.add_argument("--out", type=Path, default=Path("build/reproduce"))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(everything):
        parser.error(f"there is no {min(unknown)}: choose from {', '.join(everything)}")
    data = os.environ.get("ROTORWATCH_DATA")
    if not data or not Path(data).is_dir():
        parser.error("set ROTORWATCH_DATA to the folder that holds the recordings")

    for name in arguments.names or everything:
        report = Report(Path(data), arguments.out / name)
        try:
            import_module(f"tools.reproduce.{PREFIX}{name}").run(report)
            print(f"Wrote {report.save()}\n")
        except RotorwatchError as error:
            parser.exit(1, f"{name}: {error}\n")


if __name__ == "__main__":
    main()
