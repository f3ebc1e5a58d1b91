"""Errors meant for the user. Each message names the cause and, where there is one, the cure."""

from importlib import import_module
from types import ModuleType


class RotorwatchError(Exception):
    """The command prints this as one line, with no traceback."""


class InputError(RotorwatchError, ValueError):
    """A file, an option or an array is not what it has to be."""


class NodeError(RotorwatchError):
    """A node cannot be reached, or refused."""


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise RotorwatchError(
            f"this needs {module}, which the '{extra}' extra brings: "
            f'run pip install ".[{extra}]" in the rotorwatch source folder'
        ) from error
