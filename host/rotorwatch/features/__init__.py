"""Frames of samples in, feature vectors out, computed by the C code that runs on the node."""

from rotorwatch.features.catalogue import feature_id, feature_name
from rotorwatch.features.feature_set import (
    FeatureSet,
    chmm_paper_features,
    named_features,
    profile_features,
    standard_features,
    statistics_features,
)
from rotorwatch.features.frames import frames_of
from rotorwatch.features.packets import packet_energies, wavelet_taps

__all__ = [
    "FeatureSet",
    "chmm_paper_features",
    "feature_id",
    "feature_name",
    "frames_of",
    "named_features",
    "packet_energies",
    "profile_features",
    "standard_features",
    "statistics_features",
    "wavelet_taps",
]
