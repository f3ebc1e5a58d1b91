"""`--method auto`: a linear discriminant on the spectrum's profile, and on the bearing's lines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rotorwatch.bindings.discriminant import (
    SPAN_BYTES,
    Discriminant,
    Doubles,
    fixed_bytes,
    input_bytes,
)
from rotorwatch.bindings.table import MAX_FRAME
from rotorwatch.diagnosis.discriminant.clusters import group_means
from rotorwatch.diagnosis.discriminant.fitting import (
    MAX_CLUSTERS,
    SHIFT,
    TIE_NATS,
    Problem,
    fit_discriminant,
    importance,
)
from rotorwatch.diagnosis.recipe import Examples, Fitted, Integers, Setting
from rotorwatch.features import FeatureSet, profile_features
from rotorwatch.physics.compiled import knows_a_bearing

LEVEL_DRIFT = 0.04  # in nepers; more would blur classes that differ only in level
RESOLUTION = 0.05  # the features are logarithms, and a machine does not repeat itself to 5%
SHIFT_EXPONENT = 1 / 3  # shorter frames vary more, so the same change is fewer deviations
# A shaft of unknown speed is taken to turn at up to 3600 rpm. Unbalance grows with the speed's
# square, so on a faster one it shows without help.
FASTEST_SHAFT_HZ = 60.0
SECTION_BYTES = 42 * 1024  # leaves a table room for the longest lists of labels and features


@dataclass(frozen=True)
class DiscriminantRecipe:
    features: FeatureSet
    healthy: tuple[bool, ...]
    frame: int
    rate_hz: float | None = None
    """Without it, the shaft's bands count like any others."""
    name: str = "discriminant"

    def fit(self, examples: Examples) -> Fitted:
        columns, model = self.fit_model(examples)
        return Fitted(
            columns,
            model.sections(),
            importance(model).tolist(),
            lambda features: model.costs(features) / TIE_NATS,
        )

    def fit_model(
        self, examples: Examples, most_clusters: int = MAX_CLUSTERS
    ) -> tuple[list[int], Discriminant]:
        """The columns that it takes, and the discriminant."""
        rows, labels, classes = examples.features.astype(float), examples.labels, len(self.healthy)
        lines = list(self.features.line_columns)
        signal = np.arange(len(self.features) - len(lines))
        if len(np.unique(labels[rows[:, lines].any(axis=1)])) < classes:
            lines = []
        room = (
            SECTION_BYTES - fixed_bytes(classes, MAX_CLUSTERS) - len(lines) * input_bytes(classes)
        )
        healthy = np.array(self.healthy)[labels]
        timed = healthy & (examples.shaft_hz > 0)
        room -= 2 * SPAN_BYTES * min(len(np.unique(examples.runs[timed])), MAX_CLUSTERS)
        signal = _most_telling(rows[:, signal], labels, room // (input_bytes(classes) + classes))
        problem = Problem(
            rows[:, signal],
            labels,
            examples.runs,
            np.array(self.healthy),
            rows[:, lines],
            drift=LEVEL_DRIFT * self._level_slopes[signal],
            resolution=RESOLUTION,
            shift=self.shift,
            shaft_hz=examples.shaft_hz,
            shaft_shares=self.shaft_shares(signal, examples.shaft_hz[healthy]),
        )
        max_clusters = min(most_clusters, room // len(signal) - input_bytes(classes))
        return [*signal.tolist(), *lines], fit_discriminant(problem, max_clusters=max_clusters)

    @property
    def shift(self) -> float:
        return float(SHIFT * (self.frame / MAX_FRAME) ** SHIFT_EXPONENT)

    def shaft_shares(self, columns: Integers, shaft_hz: Doubles) -> Doubles:
        """The bands up to the fastest of these speeds share 1, by their widths in octaves.

        A speed of 0 is not known.
        """
        if not (self.rate_hz and len(shaft_hz)):
            return np.zeros(len(columns))
        bands = (self.features.band_hz(c, self.rate_hz, self.frame) or (1, 1) for c in columns)
        low, high = np.transpose(list(bands))
        octaves = np.log2(high / low) * (
            low <= np.where(shaft_hz, shaft_hz, FASTEST_SHAFT_HZ).max()
        )
        return octaves / (octaves.sum() or 1)

    @cached_property
    def _level_slopes(self) -> Doubles:
        """How each feature follows the logarithm of a gain that all channels share."""
        channels = 1 + max(channel for channel, _ in self.features.features)
        noise = np.random.default_rng(0).standard_normal((channels, MAX_FRAME))
        quiet, loud = self.features.compute([noise, np.e * noise], rate_hz=MAX_FRAME)
        return np.rint(loud - quiet).astype(float)


def recipe(setting: Setting) -> DiscriminantRecipe:
    features = profile_features(setting.channels, lines=knows_a_bearing(setting.machine))
    # Above a band limit there is only what the filters left, which tells how a file was converted.
    top_hz = setting.signal.band_limit_hz or np.inf
    bands = [
        features.band_hz(c, setting.signal.rate_hz, setting.frame) for c in range(len(features))
    ]
    kept = [column for column, band in enumerate(bands) if band is None or sum(band) / 2 < top_hz]
    return DiscriminantRecipe(
        features.take(kept), setting.healthy, setting.frame, setting.signal.rate_hz
    )


def _most_telling(rows: Doubles, labels: Integers, count: int) -> Integers:
    """The `count` columns whose class means lie furthest apart for their spread, in order."""
    if count >= rows.shape[1]:
        return np.arange(rows.shape[1])
    between = group_means(rows, labels).var(axis=0)
    return np.sort(
        np.argsort(-between / np.maximum(rows.var(axis=0), np.finfo(float).tiny))[:count]
    )
