"""Gives another method the default one's test of whether a frame is really healthy.

KDE-KLID and the coupled HMM look only at what sets the taught classes apart, and so pass a fault
that differs from health in something else.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.bindings.features import MAX_FEATURES
from rotorwatch.bindings.table import MAX_TABLE_BYTES, Section
from rotorwatch.diagnosis.discriminant import recipe as default
from rotorwatch.diagnosis.discriminant.fitting import MAX_CLUSTERS
from rotorwatch.diagnosis.recipe import Examples, Fitted, Integers, Recipe, Setting
from rotorwatch.errors import InputError
from rotorwatch.features import FeatureSet
from rotorwatch.features.eemd_features import EemdFeatureSet
from rotorwatch.physics import Machine

SECTIONS_BYTES = MAX_TABLE_BYTES - 4096  # the rest is for the features, labels and signal


@dataclass(frozen=True)
class GuardedRecipe:
    method: Recipe
    guard: default.DiscriminantRecipe
    features: FeatureSet | EemdFeatureSet
    """The method's, then the guard's."""

    @property
    def name(self) -> str:
        return self.method.name

    def fit(self, examples: Examples) -> Fitted:
        first = len(self.features) - len(self.guard.features)
        own, rest = (replace(examples, features=x) for x in np.hsplit(examples.features, [first]))
        fitted = self.method.fit(own)
        count, costs = len(fitted.columns), fitted.costs
        columns, sections = with_guard(fitted.sections, count, self.guard, rest)
        return Fitted(
            [*fitted.columns, *(first + column for column in columns)],
            sections,
            fitted.importance,
            (lambda rows: costs(rows[:, :count])) if costs else None,
        )


def guarded(method: Recipe, setting: Setting) -> Recipe:
    """The method, with a guard if some class is healthy."""
    own = method.features
    if not any(setting.healthy) or not isinstance(own, FeatureSet | EemdFeatureSet):
        return method
    guard = default.recipe(replace(setting, machine=Machine()))
    taken = len(own) if isinstance(own, FeatureSet) else 0
    kept = fitting_beside(taken, len(guard.features))
    guard = replace(guard, features=guard.features.take(kept))
    both = replace(own, features=own.features + guard.features.features)
    return GuardedRecipe(method, guard, both)


def fitting_beside(taken: int, columns: int) -> Integers:
    """As many of a guard's `columns` as a table has room for, evenly spread."""
    if taken >= MAX_FEATURES:
        raise InputError(f"{taken} features leave no room to check that a frame is healthy")
    count = min(columns, MAX_FEATURES - taken)
    return np.linspace(0, columns - 1, count).round().astype(np.intp)


def with_guard(
    sections: Mapping[int, bytes], inputs: int, guard: default.DiscriminantRecipe, rows: Examples
) -> tuple[list[int], dict[int, bytes]]:
    """The guard's columns, and the sections of a classifier of so many `inputs` with the guard."""
    clusters = MAX_CLUSTERS
    while clusters:
        columns, model = guard.fit_model(rows, clusters)
        own = model.guard_sections(guard.healthy, inputs)
        both = {**sections, **own}
        if Section.HOST_KLID in sections:  # the core reads no guard beside it, so the host does
            both = {Section.HOST_KLID: sections[Section.HOST_KLID] + own[Section.GUARD]}
        if sum(map(len, both.values())) <= SECTIONS_BYTES:
            return columns, both
        clusters //= 2
    raise InputError(
        "this model's table is too large: use fewer classes or channels, or the default method"
    )
