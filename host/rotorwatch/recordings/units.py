"""Units: their many spellings, and the conversions that are sound."""

from __future__ import annotations

import re
import unicodedata

STANDARD_GRAVITY_M_S2 = 9.80665

_G_PER_UNIT = {
    "g": 1.0,
    "mg": 1e-3,
    "ug": 1e-6,
    "m/s2": 1 / STANDARD_GRAVITY_M_S2,
    "cm/s2": 1e-2 / STANDARD_GRAVITY_M_S2,
    "mm/s2": 1e-3 / STANDARD_GRAVITY_M_S2,
    "um/s2": 1e-6 / STANDARD_GRAVITY_M_S2,
    "in/s2": 0.0254 / STANDARD_GRAVITY_M_S2,
    "ft/s2": 0.3048 / STANDARD_GRAVITY_M_S2,
}
_SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
# Within a family, each unit as a multiple of the first.
_FAMILIES = (
    _G_PER_UNIT,
    _SECONDS_PER_UNIT,
    {"m/s": 1.0, "mm/s": 1e-3, "cm/s": 1e-2, "um/s": 1e-6, "in/s": 0.0254, "ft/s": 0.3048},
    {"m": 1.0, "mm": 1e-3, "um": 1e-6, "in": 0.0254, "mil": 25.4e-6},
    {"V": 1.0, "mV": 1e-3, "uV": 1e-6},
    {"Pa": 1.0, "hPa": 1e2, "kPa": 1e3, "bar": 1e5, "psi": 6894.757},
    {"Hz": 1.0, "kHz": 1e3},
)
_OTHER_UNITS = ("counts", "rpm", "N", "Nm", "A", "°C", "°F", "rad/s", "deg/s", "dB", "%")
_SYNONYMS = {
    "g": ("gs", "g's", "gn"),
    "mg": ("millig", "milli-g", "milli_g"),
    "ug": ("microg", "micro-g", "micro_g"),
    "m/s2": ("m/s/s", "m.s-2", "ms-2", "ms2", "mps2", "m/sec2", "m_s2"),
    "cm/s2": ("gal",),
    "in/s": ("ips", "in/sec"),
    "mm/s": ("mm/sec",),
    "mil": ("mils",),
    "rpm": ("1/min", "u/min", "r/min", "rev/min", "min-1"),
    "°C": ("degc", "celsius"),
    "°F": ("degf",),
    "s": ("sec", "sec.", "secs", "second", "seconds"),
    "ms": ("msec", "millis", "milliseconds"),
    "us": ("usec", "micros", "microseconds"),
    "ns": ("nanos", "nanoseconds"),
    "V": ("volt", "volts"),
    "counts": ("count", "lsb"),
}
_SPELLINGS = {unit.lower(): unit for family in (*_FAMILIES, _OTHER_UNITS) for unit in family} | {
    synonym: unit for unit, synonyms in _SYNONYMS.items() for synonym in synonyms
}
_DECORATION = re.compile(r"[\s^*·()\[\]]")
_NO_UNIT = ("", "-", "none", "n/a")


def known_unit(text: str) -> str | None:
    """Return the usual spelling of a unit that rotorwatch knows, and None for other text."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u03bc", "u")
    return _SPELLINGS.get(_DECORATION.sub("", plain).replace("\u2212", "-"))


def canonical_unit(text: str | None) -> str | None:
    """Return one spelling for each known unit; another unit stays as it was written.

    A unit with a character that could not be decoded counts as not given.
    """
    if text is None or text.strip().lower() in _NO_UNIT or "\ufffd" in text:
        return None
    return known_unit(text) or text.strip()


def g_per_unit(unit: str | None) -> float | None:
    """Return the size of an acceleration unit in g, and None for any other unit."""
    return _G_PER_UNIT.get(canonical_unit(unit) or "")


def may_be_vibration(unit: str | None) -> bool:
    """Whether a canonical unit is a motion's, a raw signal's, or not known."""
    known = known_unit(unit) if unit else None
    return not known or any(conversion(known, to) for to in ("g", "m/s", "m", "V", "counts"))


def seconds_per_unit(unit: str | None) -> float | None:
    """Return the size of a canonical time unit in seconds, and None for any other unit."""
    return _SECONDS_PER_UNIT.get(unit or "")


def conversion(source: str, target: str) -> float | None:
    """Return the factor from one canonical unit to another, if they measure the same thing."""
    if source == target:
        return 1.0
    for family in _FAMILIES:
        if source in family and target in family:
            return family[source] / family[target]
    return None
