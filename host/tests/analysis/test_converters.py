"""What a logger or a coarse converter adds to a signal is no impact."""

import numpy as np
import pytest

from rotorwatch import analyze, machine_from
from support.signals import Rig

HZ = 24.7
LOGGERS = {
    "holds each value 4 times": lambda x: np.repeat(x[::4], 4),
    "holds each value 7 times": lambda x: np.repeat(x[::7], 7),
    "has steps of 0.12 g": lambda x: np.round(x / 0.12) * 0.12,
    "has steps of 0.2 g": lambda x: np.round(x / 0.2) * 0.2,
}


@pytest.mark.parametrize("logger", LOGGERS)
@pytest.mark.parametrize(("peak_g", "faults"), [(0, []), (2, ["unexplained-impacts"])])
def test_only_true_impacts_are_found_through_a_crude_logger(logger, peak_g, faults):
    rig = Rig(noise_g=0.03).tones(HZ, 0.7, 0.3, 0.15)
    rig.strikes(rig.random.uniform(0, 3.9, 40), peak_g)
    rig.x = LOGGERS[logger](rig.x)
    found = analyze(rig.recording(), machine_from(rpm=60 * HZ, bearing="6205"))
    assert [each.fault for each in found.findings] == faults
