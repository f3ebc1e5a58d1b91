"""How `analyze` words what it prints."""

from dataclasses import replace

from rotorwatch import analyze, machine_from
from rotorwatch.commands.analyze import print_analysis
from support.analyses import HZ, MOTOR, simulated
from support.signals import Rig

BARE = machine_from(rpm=60 * HZ)


def test_damage_to_a_bearing_without_geometry_is_called_damage(capsys):
    found = analyze(Rig().tones(HZ, 1.0, 0.3).impacts(5.4 * HZ, 2).recording(), BARE)
    print_analysis(replace(found, findings=(replace(found.findings[0], fault="bearing"),)))
    printed = capsys.readouterr().out
    assert printed.startswith("Bearing damage, on channel a.")
    assert "alarm: damage to the shaft bearing (clear)" in printed


def test_a_speed_in_doubt_is_not_called_refined(capsys):
    found, doubt = analyze(simulated(), MOTOR), "The lines fit 4751 rpm better: check the speed."
    print_analysis(replace(found, speed=replace(found.speed, doubt=doubt), remarks=(doubt,)))
    printed = capsys.readouterr().out
    assert f"Speed taken as {found.machine.rpm:.1f} rpm. {doubt}" in printed
    assert (printed.count(doubt), printed.count("refined")) == (1, 0)
