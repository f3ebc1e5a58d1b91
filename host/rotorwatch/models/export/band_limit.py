"""The host band-limits recordings as it reads them. In someone else's firmware, the core has to."""

from dataclasses import replace

from rotorwatch.bindings.table import Section, Table, encode_table
from rotorwatch.errors import InputError
from rotorwatch.models.model import Model
from rotorwatch.recordings.resampling import band_limit_taps


def with_band_limit(model: Model) -> Model:
    """A classifier of mixed rates, with their filter in its table. Any other model as it is."""
    edge_hz = model.signal.band_limit_hz
    if not edge_hz:
        return model
    taps = band_limit_taps(edge_hz / model.signal.rate_hz)
    if len(taps) // 2 >= model.frame_length:
        raise InputError(
            f"this model's frames are too short for its low-pass filter at {edge_hz:g} Hz: "
            "fit it again with longer frames, or on recordings of one rate"
        )
    payload = len(taps).to_bytes(4, "little") + taps.astype("<f4").tobytes()
    sections = model.table.sections() | {Section.FIR: payload}
    return replace(model, table=Table(encode_table(sections)))
