"""Talking to a node: the link, its requests, and the virtual node behind `sim://`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rotorwatch.node.client import Node as Node


def __getattr__(name: str) -> Any:
    if name != "Node":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.client").Node
