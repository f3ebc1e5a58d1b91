"""Tell one signal that was printed several samples to a line from as many channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_AXES, _MOST_COLUMNS = 3, 16
_LEAST_ROWS, _CORRELATED_ROWS, _MOST_ROWS = 256, 1024, 4096
# Chance moves a correlation by less than the scatter, and never by the shape.
_MOST_SCATTER, _LEAST_SHAPE = 0.08, 0.2
# A cell is foretold from so many before it, down to this share of the power.
_ORDER, _FLOOR = 24, 1e-9
# Channels reach this log-likelihood ratio once in e to the power of it, at most.
_CLEAR_NATS = 20.0
# Of what the right order gains, a rule for each column gains less than this share more.
_MOST_MISFIT = 0.2
_TAPER = np.hanning(129)[:64]


def is_one_signal_wrapped(columns: Sequence[NDArray[Any]]) -> bool:
    """Whether each row runs on into the next. Hiss shows no order, and passes for channels."""
    rows = min(len(columns[0]), _MOST_ROWS)
    if not 1 < len(columns) <= _MOST_COLUMNS or rows < _LEAST_ROWS:
        return False
    table = np.array([values[:rows] for values in columns], np.float64)
    with np.errstate(all="ignore"):
        if np.isnan(table.sum()):  # the last line may be short
            table = table[:, ~np.isnan(table).any(axis=0)]
        if table.shape[1] < _LEAST_ROWS - 1:
            return False
        if len(columns) > _AXES and _correlate_by_distance(table[:, :_CORRELATED_ROWS]):
            return True
        table -= table.mean()
        return _have_like_powers(table) and _follow_in_reading_order(table)


def _have_like_powers(table: NDArray[np.float64]) -> bool:
    """Which spares most channels the rest."""
    powers = np.einsum("ij,ij->i", table, table)
    return bool(powers.max() < 2 * powers.min())


def _correlate_by_distance(table: NDArray[np.float64]) -> bool:
    """Whether two cells correlate by how far apart they are in reading order, and no otherwise."""
    if not _have_like_powers(table):
        return False
    width, table = len(table), table - table.mean()
    ahead = np.vstack([table[:, :-1], table[:-1, 1:]])
    products = ahead[:width] @ ahead.T
    by_lag = np.array([products.diagonal(lag) for lag in range(width)])
    by_lag /= by_lag[0].mean()
    usual = by_lag.mean(axis=1)
    # Channels that are all unrelated, or all alike, correlate equally at any distance.
    shape, scatter = np.ptp(usual[1:]), np.sqrt(np.mean((by_lag - usual[:, None]) ** 2))
    return bool(shape > _LEAST_SHAPE and scatter < min(shape / 4, _MOST_SCATTER))


def _follow_in_reading_order(table: NDArray[np.float64]) -> bool:
    """Whether one linear rule foretells every cell from those before it, from left to right only.

    Channels that are unrelated or alike do as well from right to left. Those of which one leads
    another do much better with a rule each.
    """
    products = _products(table)
    forwards, backwards = _covariances(products), _covariances(products[:, ::-1, ::-1])
    shared = _log_error(forwards.mean(axis=0))
    gain = _log_error(backwards.mean(axis=0)) - shared
    if not gain * table.size / 2 > _CLEAR_NATS:
        return False
    by_chance = (len(table) - 1) * (_ORDER + 1) / table.size
    return shared - _log_error(forwards) - by_chance < _MOST_MISFIT * gain


def _products(table: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of each column with each, by how many rows the second is ahead."""
    tapered, rows = table / np.abs(table).max(), table.shape[1]
    tapered[:, : len(_TAPER)] *= _TAPER
    tapered[:, -len(_TAPER) :] *= _TAPER[::-1]
    aheads = range(_ORDER // len(table) + 2)
    return np.array([np.vecdot(tapered[:, None, : rows - n], tapered[:, n:]) for n in aheads])


def _covariances(products: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of consecutive cells in reading order: a matrix for each column that they may start in."""
    width, lags = products.shape[1], np.arange(_ORDER + 1)
    starts = np.arange(width)[:, None]
    by_lag = products[(starts + lags) // width, starts, (starts + lags) % width]
    firsts = (starts[..., None] + np.minimum.outer(lags, lags)) % width
    floor = _FLOOR * (1 + by_lag[:, 0].mean()) * np.eye(len(lags))
    return np.asarray(by_lag[firsts, np.abs(lags[:, None] - lags)] + floor)


def _log_error(covariances: NDArray[np.float64]) -> float:
    """The mean logarithm of the power that the best rule leaves of the last cell."""
    return 2 * float(np.log(np.linalg.cholesky(covariances)[..., -1, -1]).mean())
