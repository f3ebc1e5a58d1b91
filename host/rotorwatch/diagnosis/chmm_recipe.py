"""`--method chmm`: wavelet-kernel PCA of each channel, then a coupled HMM with a chain for each."""

from dataclasses import dataclass

import numpy as np

from rotorwatch.bindings.kernel_pca import kernel_pca_section
from rotorwatch.bindings.native import Floats
from rotorwatch.bindings.table import Section
from rotorwatch.diagnosis.chmm_classifier import CoupledHMMClassifier
from rotorwatch.diagnosis.discriminant.guard import SECTIONS_BYTES, guarded
from rotorwatch.diagnosis.kernel_pca import WaveletKernelPCA
from rotorwatch.diagnosis.recipe import Examples, Fitted, Recipe, Setting
from rotorwatch.errors import InputError
from rotorwatch.features import FeatureSet, chmm_paper_features, standard_features
from rotorwatch.features.packets import DEFAULT_LEVEL


@dataclass(frozen=True)
class Settings:
    """What the two stages are fitted with."""

    components: int
    """Of each channel."""
    landmarks: int
    """Shared among the channels, since they take most of the table."""
    scale: float | None
    """In square roots of the number of features; None is chosen by cross-validation."""
    supervision: float
    mixtures: int
    pooling: float
    states: int = 2
    sequence_length: int = 4
    kernel: str = "mexican-hat"


# Chosen on CWRU across loads and on ADI across speeds. Keeping every feature with few landmarks
# beat the reverse, and these sizes keep nine classes on three axes under 24 KB.
ROBUST = Settings(components=8, landmarks=60, scale=3.0, supervision=0.8, mixtures=1, pooling=0.8)
# The paper gives the features and the 3 components; the rest is assumed. Its 160 training groups a
# channel are all landmarks, so on its own experiment the kernel PCA is exact.
PAPER = Settings(components=3, landmarks=320, scale=None, supervision=0.0, mixtures=2, pooling=0.0)


@dataclass(frozen=True)
class Stages:
    """The fitted projections, each with the columns of its channel, and the classifier."""

    projections: list[tuple[WaveletKernelPCA, list[int]]]
    classifier: CoupledHMMClassifier

    def project(self, features: Floats) -> Floats:
        return np.hstack([pca.transform(features[:, own]) for pca, own in self.projections])


@dataclass(frozen=True)
class ChmmRecipe:
    features: FeatureSet
    settings: Settings
    name: str = "chmm"

    def fit(self, examples: Examples) -> Fitted:
        stages = self.fit_stages(examples)
        blocks = [pca.projection_ for pca, _ in stages.projections]
        sections = {
            Section.KERNEL_PCA: kernel_pca_section(blocks),
            **stages.classifier.table_sections(),
        }
        if sum(map(len, sections.values())) > SECTIONS_BYTES:
            raise InputError(
                f"{len(stages.classifier.classes_)} classes on {len(blocks)} channels make a chmm "
                "table too large for a node: use fewer of either, or --method klid"
            )
        columns = [column for _, own in stages.projections for column in own]
        back = np.argsort(columns)
        return Fitted(
            columns,
            sections,
            costs=lambda rows: stages.classifier.float_costs(stages.project(rows[:, back])),
        )

    def fit_stages(self, examples: Examples) -> Stages:
        settings = self.settings
        channel_of = np.array([channel for channel, _ in self.features.features])
        channels = [np.flatnonzero(channel_of == c).tolist() for c in np.unique(channel_of)]
        projections = []
        for own in channels:
            pca = WaveletKernelPCA(
                settings.components,
                kernel=settings.kernel,
                scale="auto" if settings.scale is None else settings.scale * len(own) ** 0.5,
                n_landmarks=settings.landmarks // len(channels),
                supervision=settings.supervision,
            )
            projections.append((pca.fit(examples.features[:, own], examples.labels), own))
        classifier = CoupledHMMClassifier(
            len(channels),
            settings.states,
            settings.mixtures,
            sequence_length=settings.sequence_length,
            pooling=settings.pooling,
        )
        stages = Stages(projections, classifier)
        classifier.fit(stages.project(examples.features), examples.labels, examples.runs)
        return stages


def recipe(setting: Setting) -> Recipe:
    options = setting.options
    if options.paper:
        if options.level is not None:
            raise InputError("--paper fixes the wavelet-packet level at 3: leave out --level")
        features = chmm_paper_features(setting.channels, options.wavelet)
        return guarded(ChmmRecipe(features, PAPER, "chmm-paper"), setting)
    level = DEFAULT_LEVEL if options.level is None else options.level
    features = standard_features(setting.channels, options.wavelet, level)
    return guarded(ChmmRecipe(features, ROBUST), setting)
