"""Tell one signal that was printed several samples to a line from as many channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_AXES, _MOST_COLUMNS = 3, 16
_LEAST_ROWS, _CORRELATED_ROWS, _FIRST_ROWS, _MOST_ROWS = 256, 1024, 4096, 65_536
# Chance moves a correlation by less than the scatter, and never by the shape.
_MOST_SCATTER, _LEAST_SHAPE = 0.08, 0.2
# A cell is foretold from so many before it, down to this share of the power.
_ORDER, _FLOOR = 24, 1e-9
# Channels reach this log-likelihood ratio once in e to the power of it, at most.
_CLEAR_NATS = 20.0
# Of what the right order gains, a rule for each column gains less than this share more.
_MOST_MISFIT = 0.2
_TAPER = np.hanning(129)[:64]
# No row of hiss has so many times the mean power.
_IMPACT = 16
# Impacts are levelled over about as long as they ring, down to this share of the power.
_SMOOTHING, _QUIETEST = np.hanning(33), 1e-3


def is_one_signal_wrapped(columns: Sequence[NDArray[Any]]) -> bool:
    """Whether each row runs on into the next. Hiss shows no order, and passes for channels."""
    if not 1 < len(columns) <= _MOST_COLUMNS:
        return False
    with np.errstate(all="ignore"):
        table = _head(columns, _FIRST_ROWS)
        if table.shape[1] < _LEAST_ROWS - 1:  # the last line may be short
            return False
        if len(columns) > _AXES and _correlate_by_distance(table[:, :_CORRELATED_ROWS]):
            return True
        if not _have_like_powers(table):
            return False
        gain, misfit = _gains(_tapered(table))
        if _is_clear(gain, misfit):
            return True
        # The hiss of a slow or quiet machine hides the order for longer. Impacts feign a misfit.
        is_open = misfit < _CLEAR_NATS and len(columns[0]) > _FIRST_ROWS
        if not is_open and _levels(table) is None:
            return False
        return _show_order_at_length(_tapered(_head(columns, _MOST_ROWS)))


def _head(columns: Sequence[NDArray[Any]], rows: int) -> NDArray[np.float64]:
    """The whole rows among the first ones, about their mean."""
    table = np.array([values[:rows] for values in columns], np.float64)
    if np.isnan(table.sum()):
        table = table[:, ~np.isnan(table).any(axis=0)]
    table -= table.sum() / max(table.size, 1)
    return table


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


def _is_clear(gain: float, misfit: float) -> bool:
    return gain > _CLEAR_NATS and misfit < _MOST_MISFIT * gain


def _show_order_at_length(table: NDArray[np.float64]) -> bool:
    """Whether the order shows, and nothing at all sets one column apart from another."""
    gain, misfit = _gains(table)
    least = 3 * _CLEAR_NATS  # over so many rows, a strong tone sways the gain by chance
    if misfit > min(_MOST_MISFIT * gain, _CLEAR_NATS) and (levels := _levels(table)) is not None:
        gain, misfit = _gains(table / levels)
        least = _CLEAR_NATS
    if not misfit < _CLEAR_NATS:
        return False
    together, in_turn = _misfits_of_slow_lines(table)
    apart = abs(together - in_turn)
    if apart > _CLEAR_NATS / 2 > min(together, in_turn) - _MOST_MISFIT * apart:
        return in_turn < together
    return gain > least and _is_clear(gain, misfit)


def _levels(table: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """The size of the rows around each, if there are impacts.

    Unless they are levelled, a few strong ones favour the columns that they happen to start in.
    """
    powers = np.einsum("ij,ij->j", table, table)
    if not powers.max() > _IMPACT * powers.mean():
        return None
    return np.sqrt(np.convolve(powers + powers.mean() * _QUIETEST, _SMOOTHING, "same"))


def _misfits_of_slow_lines(table: NDArray[np.float64]) -> list[float]:
    """How they differ between the columns, if those were sampled together, and if in turn.

    They are all that a quiet machine has over its hiss, and too narrow for a short rule.
    """
    width, rows = table.shape
    lines = np.fft.rfft(table)[:, 1 : rows // 8]
    hiss = np.var(lines, axis=0, ddof=1).mean()
    strong = np.flatnonzero(np.abs(lines.sum(axis=0)) ** 2 > _CLEAR_NATS * width * hiss)
    delays = np.exp(-2j * np.pi * np.outer(np.arange(width), strong + 1) / table.size)
    return [
        float((width - 1) * (np.var(each, axis=0, ddof=1) / hiss - 1).sum())
        for each in (lines[:, strong], lines[:, strong] * delays)
    ]


def _gains(table: NDArray[np.float64]) -> tuple[float, float]:
    """What one linear rule for every cell gains from left to right, and a rule a column over that.

    Both are log-likelihoods. Channels that are unrelated or alike do as well from right to left.
    Those of which one leads another do much better with a rule each.
    """
    products = _products(table)
    forwards, backwards = _covariances(products), _covariances(products[:, ::-1, ::-1])
    shared = _log_error(forwards.mean(axis=0))
    gain, misfit = _log_error(backwards.mean(axis=0)) - shared, shared - _log_error(forwards)
    by_chance = (len(table) - 1) * (_ORDER + 1)
    return gain * table.size / 2, (misfit * table.size - by_chance) / 2


def _tapered(table: NDArray[np.float64]) -> NDArray[np.float64]:
    tapered = table / np.abs(table).max()
    tapered[:, : len(_TAPER)] *= _TAPER
    tapered[:, -len(_TAPER) :] *= _TAPER[::-1]
    return tapered


def _products(table: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of each column with each, by how many rows the second is ahead."""
    aheads, rows = range(_ORDER // len(table) + 2), table.shape[1]
    return np.array([np.vecdot(table[:, None, : rows - n], table[:, n:]) for n in aheads])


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
