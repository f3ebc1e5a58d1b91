"""The values of `--method`. Each is a module with `recipes(setting)`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rotorwatch.diagnosis.recipe import Recipe, Setting

METHODS = ("auto", "klid", "chmm", "eemd-klid")


def recipes(setting: "Setting") -> "list[Recipe]":
    """The candidates that the method stands for. Of two that score alike, the first wins."""
    module = import_module(f"{__name__}.{setting.options.method.replace('-', '_')}")
    return module.recipes(setting)
