"""The values of `--method`. Each is a module with `recipes(options, channels, machine)`."""

from importlib import import_module
from typing import TYPE_CHECKING

from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch.diagnosis.recipe import Recipe, TrainOptions
    from rotorwatch.physics import Machine

METHODS = ("auto", "klid", "chmm", "eemd-klid")


def recipes(options: "TrainOptions", channels: int, machine: "Machine") -> "list[Recipe]":
    """The candidates that `options.method` stands for. Of two that score alike, the first wins."""
    if options.method not in METHODS:
        raise InputError(f"there is no method {options.method!r}: use {', '.join(METHODS)}")
    module = import_module(f"{__name__}.{options.method.replace('-', '_')}")
    return module.recipes(options, channels, machine)
