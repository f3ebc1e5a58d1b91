"""The values of `--method`. Each is a module with `recipe(setting)`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rotorwatch.diagnosis.recipe import Recipe, Setting

METHODS = ("auto", "klid", "chmm", "eemd-klid")


def recipe(setting: "Setting") -> "Recipe":
    module = import_module(f"{__name__}.{setting.options.method.replace('-', '_')}")
    return module.recipe(setting)
