"""Tell that a bearing or gear is failing, early, and which part."""

from importlib import import_module
from typing import Any

# Each public name and its module, imported on first use so that commands start quickly.
_HOMES = {
    "InputError": "errors",
    "NodeError": "errors",
    "RotorwatchError": "errors",
    "Node": "node",
    "run_hil": "hil_tests.running",
    "Recording": "recordings",
    "read": "recordings",
    "Machine": "physics",
    "machine_from": "physics",
    "analyze": "physics.analysis",
    "train": "diagnosis.training",
    "TrainOptions": "diagnosis.recipe",
    "evaluate": "diagnosis.evaluation",
    "diagnose": "diagnosis.running",
    "DiscriminantClassifier": "diagnosis.discriminant_classifier",
    "KDEKLIDClassifier": "diagnosis.klid",
    "DistanceSelector": "diagnosis.selection",
    "eemd": "features.eemd",
    "emd": "features.eemd",
    "write_analysis_report": "views.analysis",
    "write_diagnosis_report": "views.diagnoses",
    "write_evaluation_report": "views.classifier",
    "write_health_report": "views.health",
    "write_recording_report": "views.recording",
    "write_training_report": "views.classifier",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rotorwatch' has no attribute {name!r}")
    return getattr(import_module(f"rotorwatch.{_HOMES[name]}"), name)
