"""Numbers, parts and advice in the words that all reports use."""

import math
from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path

from rotorwatch.models import Model
from rotorwatch.physics import Machine
from rotorwatch.physics.train import Rotor, rotors_of
from rotorwatch.views.content import Tone

ZONE_TONES: dict[str, Tone] = {"A": "good", "B": "good", "C": "caution", "D": "bad"}
PARTS = {
    "outer-race": "outer race",
    "inner-race": "inner race",
    "ball": "balls or rollers",
    "cage": "cage",
}
#: Channels or files that get charts of their own. Tables list the rest too.
MOST_DRAWN = 8
CHECK_SENSOR = "Check the sensor, its cable and its mounting, and record again."

_USUAL_CAUSES = {
    "outer-race": "the lubricant, the fit in the housing and the alignment",
    "inner-race": "the lubricant, the fit on the shaft and the load",
    "ball": "the lubricant and the seals",
    "cage": "the lubricant and the alignment",
    "bearing": "the lubricant, the fits and the alignment",
}
_BENT_SHAFT = "Check the shaft's run-out: a bent one gives faint lines of a sound inner race too."


def repair_steps(fault: str, urgent: bool, bearing: str = "bearing") -> list[str]:
    """What to do about a named bearing fault. A cage gives little warning before it breaks."""
    when = "as soon as the machine can be stopped" if urgent or fault == "cage" else None
    return [
        *[_BENT_SHAFT] * (fault == "inner-race" and not urgent),
        f"Replace the {bearing} {when}."
        if when
        else f"Plan to replace the {bearing} at the next stop.",
        "Until then measure more often, and stop if vibration or temperature climbs.",
        f"Look for the cause: check {_USUAL_CAUSES[fault]}.",
    ]


def figure(value: float) -> str:
    """Three significant digits, and no exponent at everyday sizes."""
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.3g}"
    return f"{value:,.{max(2 - math.floor(math.log10(abs(value))), 0)}f}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], most: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c and 5 more"."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def with_unit(quantity: str, unit: str | None) -> str:
    """An axis title."""
    return f"{quantity} ({unit or 'unit not given'})"


def short_name(source: object) -> str:
    """A file or folder without the path to it, which is no business of the page's readers."""
    return Path(str(source)).absolute().name if source else ""


def subject_of(machine: Machine, source: object) -> str:
    return " · ".join(filter(None, (machine.name, short_name(source)))) or "Unnamed machine"


def machine_facts(machine: Machine) -> dict[str, str | None]:
    zones, rotors = machine.zones, rotors_of(machine.train)
    shafts = {f"On the {r.name}": _carried(r, rotors[0]) for r in rotors}
    return {
        "Machine": machine.name,
        "Shaft speed": f"{machine.rpm:,.5g} rpm" if machine.rpm else None,
        **shafts,
        "Zone limits": "{:g}, {:g} and {:g} mm/s".format(*astuple(zones)) if zones else None,
    }


def _carried(rotor: Rotor, first: Rotor) -> str:
    """How fast a shaft turns, and what is on it."""
    shaft = rotor.shaft
    parts = [f"{rotor.order:.5g} times the speed of {first.name}"] * (rotor is not first)
    for bearing in dict.fromkeys(shaft.bearings):
        orders = asdict(bearing.orders).items() if bearing.orders else ()
        known = ", ".join(f"{name.upper()} {order:.4g}" for name, order in orders if order)
        origin = "estimated" if bearing.estimated else bearing.part
        details = ": ".join(filter(None, (origin, known or "geometry not known")))
        parts.append(" ".join(filter(None, ("bearing", bearing.name, f"({details})"))))
    parts += [f"a gear of {counted(gear.teeth, 'tooth', 'teeth')}" for gear in rotor.gears]
    parts += [counted(shaft.blades, "blade")] if shaft.blades else []
    parts += [f"a belt from {shaft.driven_by}"] if shaft.pulleys else []
    return "; ".join(parts)


def model_facts(model: Model) -> dict[str, str | None]:
    signal = model.signal
    place = "the host only" if model.table.host_only else "the host or a node"
    return {
        "Method": str(model.about.get("method", "")),
        "Channels": listed(signal.channel_names) + (f", in {signal.unit}" if signal.unit else ""),
        "Frame": f"{model.frame_length:,} samples at {signal.rate_hz:,.6g} Hz, which is "
        f"{figure(model.frame_length / signal.rate_hz)} s",
        "Size": f"{len(model.table.data) / 1024:.1f} KB, for {place}",
    }
