"""A `normal` at a data collector's low rates says what it could not hear."""

import numpy as np
import pytest

from rotorwatch import analyze, machine_from, survey
from rotorwatch.health import assess_health
from rotorwatch.plant import ranking
from rotorwatch.simulation import SimulatedMachine
from rotorwatch.views import analysis_verdict, health_verdict
from support.routes import MACHINE

MOTOR = machine_from(rpm=1800, bearing="6205", iso_class="medium-flexible")
UNHEARD = "early damage to bearings and gears was not assessed"
RATES = pytest.mark.parametrize(("rate_hz", "low"), [(5120, True), (6400, True), (10_000, False)])


def recorded(rate_hz, count):
    machine = SimulatedMachine(rate_hz, 1, 1800, seed=0)
    return [machine.record(2) for _ in range(count)]


@RATES
def test_analyze_says_so_in_its_verdict(rate_hz, low):
    found = analyze(*recorded(rate_hz, 1), MOTOR)
    assert (found.severity, UNHEARD in found.verdict) == ("normal", low)
    assert (UNHEARD in " ".join(analysis_verdict.verdict_of(found).reasons)) == low


@RATES
def test_health_says_so_and_is_not_green(rate_hz, low):
    run = assess_health(recorded(rate_hz, 12), 10, machine=MOTOR)
    assert (run.severity, UNHEARD in run.verdict()) == ("normal", low)
    verdict = health_verdict.verdict_of(run)
    assert (UNHEARD in str(verdict.not_judged), verdict.tone != "good") == (low, low)


@RATES
def test_a_survey_says_so_of_a_normal_point(tmp_path, rate_hz, low):
    (tmp_path / "DE").mkdir()
    for month, recording in enumerate(recorded(rate_hz, 2), 1):
        np.savez(tmp_path / f"DE/2024-0{month}-01.npz", x=recording.samples[0], fs=rate_hz)
    point = '[[machine.point]]\nname = "DE"\nfolder = "DE"\nunit = "g"\n'
    (tmp_path / "plant.toml").write_text(f'[[machine]]\nname = "Fan"\n{MACHINE}{point}')
    (fan,) = survey(tmp_path / "plant.toml", state=tmp_path / "state").machines
    assert (fan.severity, UNHEARD in " ".join(ranking.not_judged(fan))) == ("normal", low)
