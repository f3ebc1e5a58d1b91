"""Talking to a node: the link, its requests, and the virtual node behind `sim://`."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
