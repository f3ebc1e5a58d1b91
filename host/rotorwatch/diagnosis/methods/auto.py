"""`--method auto`: the candidates that run on a node, for cross-validation to choose among."""

from rotorwatch.diagnosis.methods import klid
from rotorwatch.diagnosis.recipe import Recipe, TrainOptions
from rotorwatch.physics import Machine


def recipes(options: TrainOptions, channels: int, machine: Machine) -> list[Recipe]:
    return klid.recipes(options, channels, machine)
