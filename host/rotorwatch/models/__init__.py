"""Models: a table, what it was fitted on, and the files that hold them."""

from rotorwatch.models.model import Model, build_model, load_model, signal_fields

__all__ = ["Model", "build_model", "load_model", "signal_fields"]
