"""What any page needs in order to draw with plotly.js."""

import html
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import RotorwatchError

STATIC = Path(__file__).with_name("static")


def plotly_script() -> Path:
    """plotly.js, as the installed package has it. The package is not imported, which is slow."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise RotorwatchError("charts need plotly, which is missing: pip install plotly")
    return Path(package.origin).with_name("package_data") / "plotly.min.js"


def plot_text(text: str) -> str:
    """Text for a title, tick or hover label, where plotly follows tags, links and entities.

    It must not become part of a `hovertemplate`, which has a syntax of its own.
    """
    return html.escape(text, quote=False)


def keep_peaks(values: NDArray[Any], buckets: int) -> NDArray[np.intp]:
    """The ascending indices of both ends, and of each bucket's lowest and highest value.

    A line through them looks like the whole at a width of `buckets` pixels. A bucket that is
    all NaN gives a NaN, so that the line breaks there.
    """
    count = len(values)
    if count <= 2 * buckets:
        return np.arange(count)
    size = -(-count // buckets)
    rows = np.pad(values, (0, -count % size), "edge").reshape(-1, size)
    missing = np.isnan(rows)
    starts = np.arange(0, count, size)
    lows = starts + np.where(missing, np.inf, rows).argmin(axis=1)
    highs = starts + np.where(missing, -np.inf, rows).argmax(axis=1)
    return np.union1d([0, count - 1], [lows, highs])
