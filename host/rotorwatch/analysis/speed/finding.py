"""Settling the first shaft's speed in one gap-free part, from all that tells of it."""

from dataclasses import replace

import numpy as np

from rotorwatch.analysis.speed.comb import REACH
from rotorwatch.analysis.speed.rows import Span, in_range, without_parts
from rotorwatch.analysis.speed.search import (
    BEYOND_CHANCE,
    FRACTIONS,
    RIVAL_SHARE,
    SAME_SPEED,
    SHOWN,
    Fit,
    Search,
    search_of,
)
from rotorwatch.analysis.speed.tachometer import shakes_at_rest, speed_from
from rotorwatch.analysis.speed.track import Speed
from rotorwatch.bindings.lines import MOTOR_SLIP, is_mains
from rotorwatch.physics.machine import Machine
from rotorwatch.physics.spectrum import Floats
from rotorwatch.physics.train import rotors_of
from rotorwatch.recordings.tach import Tach

#: A stated speed is checked within this factor, which spans the next number of poles or the other
#: mains frequency. At 2, every speed would have its own harmonic for a rival.
STATED_REACH = 1.7
#: A stated speed may be a driven shaft's, so rivals are sought out to the first factor, and to the
#: second if the train slows down that much. They overrule no speed, but cast a doubt.
RIVAL_REACH = (3.2, 10.0)
#: One speed outweighs another if it scores this many times as much. Against a speed whose first
#: order shows it takes the second figure, as another shaft or machine may be the louder.
OUTWEIGHING = (2.0, 3.0)
#: No lone line scores this. A row of harmonics with no first needs the second figure to overrule
#: a speed, as a loose cage makes such rows.
BEYOND_A_TONE = (10.0, 15.0)
#: A first order that scores this is 27 dB over the floor, and confirms a speed on its own.
STRONG_TONE = 5.0
#: A wrong count of pulses puts a tachometer off by one of these factors, or its inverse.
MISCOUNTS = (1.5, 2, 3, 4)
#: The lines that turn with a tachometer lie within this share of its speed.
TACHOMETER_TOLERANCE = 0.002
#: In fewer turns the lines are too broad to improve on a nameplate.
FEWEST_TURNS = 6


def find_speed(
    rows: Floats,
    rate_hz: float,
    start_s: float,
    machine: Machine,
    tach: Tach | None = None,
) -> Speed:
    """The speed in these channels, which have no offset and start `start_s` into the recording."""
    unknown = Speed(start_s, rows.shape[1] / rate_hz)
    rows = rows[np.ptp(rows, axis=1) > 0]
    if not tach:
        return _from_lines(rows, rate_hz, machine, unknown)
    machine = replace(machine, rpm=None) if tach.alone else machine
    counted = speed_from(tach, rate_hz, unknown)
    if counted.rpm and len(rows):
        counted = _checked(counted, rows, rate_hz, machine, tach)
    if counted.rpm:
        return counted
    found = _from_lines(rows, rate_hz, machine, unknown)
    return _doubted(found, counted.doubt, found.doubt)


def _from_lines(rows: Floats, rate_hz: float, machine: Machine, unknown: Speed) -> Speed:
    if machine.rpm_range:
        # The middle of a line may lie just outside a range that ends at the true speed.
        hz = machine.rpm_range[0] / 60 / 1.005, machine.rpm_range[1] / 60 * 1.005
    elif machine.rpm:
        hz = machine.shaft_hz / STATED_REACH, machine.shaft_hz * STATED_REACH
    else:
        return unknown
    if not len(rows) or (machine.shaft_hz or hz[1]) * unknown.duration_s < FEWEST_TURNS:
        return _unconfirmed(machine, unknown)
    search = search_of(rows, rate_hz, machine.train, unknown, hz).followed(*hz)
    if not machine.rpm:
        found = _or_at_mains(in_range(search, hz), search, hz)
        if found.sure or _stands_alone(found, search):
            return _or_fraction(_measured(search, found), found, search)
        return _unconfirmed(machine, unknown, found)

    return _from_stated(search, machine, hz, unknown)


def _from_stated(whole: Search, machine: Machine, hz: Span, unknown: Speed) -> Speed:
    near = _around(machine.shaft_hz, MOTOR_SLIP)
    search = without_parts(whole, near, hz)
    found, stated = search.fit(*hz), search.fit(*near)
    if not stated.shown and is_mains(machine.shaft_hz):
        stated = search.fit(*near, hum=True)
    # The rows that were left out are parts' only if the stated speed is true.
    driver_hz = near[1] / min(rotor.order for rotor in rotors_of(whole.train))
    top_hz = np.clip(driver_hz, *np.multiply(RIVAL_REACH, machine.shaft_hz))
    farther = whole.fit(machine.shaft_hz / RIVAL_REACH[0], float(top_hz))
    if _contradicts(found, stated):
        doubt = f"The lines contradict the stated {machine.rpm:g} rpm"
        given = _unconfirmed(machine, unknown)  # the lines may be a neighbour's
        found = in_range(search, hz)
        alone = found.sure and not _beats(farther, found)
        if alone and not _may_be_half_order(found, search, machine.shaft_hz):
            doubt += f": they show {60 * found.hz:.0f} rpm, which was used. Check the speed."
            speed = _or_fraction(_measured(search, found), found, search)
            return replace(_doubted(speed, doubt, speed.doubt), overruled=given)
        doubt += ", and fit more than one other speed. Check it, or pass --tach."
        return replace(unknown, doubt=doubt, overruled=given)

    confirmed = _confirms(stated, found)
    speed = _measured(search, stated) if confirmed else _unconfirmed(machine, search.speed)
    if stated.shown:
        speed = _or_fraction(speed, stated, search)
    if not _beats(farther, stated) or any(_is_same(x.shaft_hz, farther.hz) for x in speed.rivals):
        return speed
    # One row may be a part's. What shows without it is the whole train's.
    own = search is whole or search.fit(*_around(farther.hz, REACH)).locked >= BEYOND_CHANCE
    if confirmed and not own:
        return speed
    related = stated.shown and _accounts_for(farther, stated, search)
    # With one shaft, two speeds that each have lines of their own are two machines'.
    if related or not confirmed or len(search.train) > 1:
        speed = replace(speed, rivals=(*speed.rivals, _measured(whole, farther)))
    if not (own and farther.sure):
        return speed
    speed = replace(speed, outweighed=speed.outweighed or related)
    better = f"The lines fit {60 * farther.hz:.0f} rpm better: check the speed."
    return _doubted(speed, speed.doubt, better)


def _doubted(speed: Speed, *doubts: str | None) -> Speed:
    return replace(speed, doubt=" ".join(filter(None, doubts)) or None)


def _checked(counted: Speed, rows: Floats, rate_hz: float, machine: Machine, tach: Tach) -> Speed:
    """A tachometer's speed, or none if the lines show that it miscounts or hums."""
    if shakes_at_rest(counted, rows):
        doubt = "The tachometer gives no pulses while the machine shakes, so it was not used."
        return Speed(counted.start_s, counted.duration_s, doubt=doubt)
    hz = counted.shaft_hz
    stated = [rpm / 60 for rpm in machine.rpm_range or (machine.rpm, machine.rpm) if rpm]
    span = min([hz, *stated]), max([hz, *stated])
    search = search_of(rows, rate_hz, machine.train, counted, span)
    own = search.fit(*_around(hz, TACHOMETER_TOLERANCE))
    swing = [hz] if counted.rpm_over_time is None else counted.rpm_over_time / 60
    humming = all(is_mains(each * tach.pulses_per_turn) for each in (min(swing), hz, max(swing)))
    if tach.signal is not None and humming and not (own.shown or machine.rpm):
        doubt = (
            f"The tachometer pulses at {hz * tach.pulses_per_turn:.4g} Hz, as hum on its cable "
            "would, and no line bears that out. If the speed is true, state it with --rpm."
        )
        return Speed(counted.start_s, counted.duration_s, doubt=doubt)
    counted = replace(counted, shaft_orders=search.shaft_orders(hz))
    gives = f"The tachometer gives {counted.rpm:.0f} rpm"
    if not stated:
        reach = max(MISCOUNTS) * (1 + SAME_SPEED)
        other = search.fit(hz / reach, hz * reach)
        # Above a first order that shows, a multiple is only the shaft's blades or harmonics.
        if not (_miscounts(hz, other) and other.sure and other.first >= SHOWN) or (
            other.hz > hz and (own.first > 0 or not _contradicts(other, own))
        ):
            return counted
        doubt = f"{gives}, but the lines fit {60 * other.hz:.0f} rpm better: check --ppr."
        return replace(counted, doubt=doubt)
    allowed = stated[0] * (1 - MOTOR_SLIP), stated[1] * (1 + MOTOR_SLIP)
    if min(swing) <= allowed[1] and max(swing) >= allowed[0]:
        return counted
    doubt = f"{gives}, not the stated {_stated(machine)}"
    other = search.fit(*allowed)
    if other.shown and (other.score > own.score or _miscounts(hz, other)):
        doubt += ", and the lines bear that out, so the tachometer was not used: check --ppr."
        return Speed(counted.start_s, counted.duration_s, doubt=doubt)
    return replace(counted, doubt=f"{doubt}. The tachometer's was used: check it, and --ppr.")


def _miscounts(hz: float, other: Fit) -> bool:
    factor = max(other.hz / hz, hz / other.hz)
    return any(abs(factor / each - 1) < TACHOMETER_TOLERANCE for each in MISCOUNTS)


def _around(hz: float, share: float) -> tuple[float, float]:
    return hz * (1 - share), hz * (1 + share)


def _confirms(stated: Fit, found: Fit) -> bool:
    """Faint lines near the stated speed do so only if there are none like them elsewhere."""
    if not stated.placed:
        return False
    if stated.first >= STRONG_TONE or stated.locked >= BEYOND_A_TONE[0]:
        return True
    if _is_same(found.hz, stated.hz):
        return found.sure or (stated.shown and stated.score > OUTWEIGHING[0] * found.rival)
    return False


def _or_at_mains(found: Fit, search: Search, hz: Span) -> Fit:
    """A motor that hardly slips has its lines where hum's are. A shaft behind a belt tells."""
    if found.sure or not any(shaft.pulleys for shaft in search.train):
        return found
    other = search.fit(*hz, hum=True)
    driven, driven_before = (each.turning - each.locked for each in (other, found))
    vouched = driven > OUTWEIGHING[0] * driven_before + BEYOND_CHANCE
    return other if other.sure and vouched else found


def _stands_alone(found: Fit, search: Search) -> bool:
    """Chance gives many speeds much the same score, so faint lines will do if nothing is near."""
    if not (found.shown and found.placed) or found.score < OUTWEIGHING[1] * found.rival:
        return False
    around = search.fit(found.hz / STATED_REACH, found.hz * STATED_REACH)
    return _is_same(around.hz, found.hz) and around.score > OUTWEIGHING[1] * around.rival


def _may_be_half_order(found: Fit, search: Search, stated_hz: float) -> bool:
    """A loose shaft gives the very row of half its speed, in which its own order is the taller."""
    twice_hz = 2 * found.hz
    nearer = twice_hz / stated_hz < stated_hz / found.hz
    return nearer and search.fit(*_around(twice_hz, REACH)).first > found.first


def _or_fraction(speed: Speed, fit: Fit, search: Search) -> Speed:
    """With a rival, if the speed's lines are only every second or third one of a row."""
    fractions = (fit.hz / n for n in FRACTIONS if search.comb.strength_at(fit.hz / n) >= SHOWN)
    fits = (search.fit(*_around(hz, REACH)) for hz in fractions)
    slower = max(fits, key=lambda each: each.locked, default=None)
    if not slower or slower.first < SHOWN or slower.locked <= fit.locked:
        return speed
    doubt = (
        f"The lines also fit {60 * slower.hz:.0f} rpm, 1/{fit.hz / slower.hz:.0f} of that speed. "
        "Either that is the true one, or the shaft is loose or rubs: check the speed."
    )
    speed = replace(speed, rivals=(_measured(search, slower),), outweighed=slower.score > fit.score)
    return _doubted(speed, speed.doubt, doubt)


def _accounts_for(other: Fit, fit: Fit, search: Search) -> bool:
    """Whether `fit` is a fraction or a driven shaft of `other`, and so no machine of its own."""
    orders = [(rotor.order, rotor.tolerance) for rotor in rotors_of(search.train)]
    orders += [(1 / n, 0.0) for n in FRACTIONS]
    return any(abs(fit.hz / other.hz / order - 1) < REACH + slip for order, slip in orders)


def _is_same(hz: float, other_hz: float) -> bool:
    return abs(hz / other_hz - 1) < SAME_SPEED


def _beats(other: Fit, fit: Fit) -> bool:
    apart = abs(other.hz / fit.hz - 1) > MOTOR_SLIP
    return apart and other.shown and RIVAL_SHARE * other.score > fit.score


def _contradicts(found: Fit, stated: Fit) -> bool:
    outweighs = found.score > OUTWEIGHING[stated.first >= SHOWN] * stated.score
    return outweighs and found.locked > BEYOND_A_TONE[found.first <= 0]


def _measured(search: Search, fit: Fit) -> Speed:
    speed = search.speed.scaled_to(60 * fit.hz)
    return replace(speed, source="spectrum", shaft_orders=search.shaft_orders(fit.hz))


def _unconfirmed(machine: Machine, speed: Speed, best: Fit | None = None) -> Speed:
    if machine.rpm:
        doubt = (
            f"No shaft line is clear within {MOTOR_SLIP:.0%} of {machine.rpm:g} rpm, so that speed "
            "was used as given."
        )
        return replace(speed.scaled_to(machine.rpm), source="stated", doubt=doubt)
    why = "The lines fit more than one speed" if best and best.shown else "No speed shows"
    doubt = f"{why} within {_stated(machine)}. Pass the speed or a narrower range, or --tach."
    return replace(speed, doubt=doubt)


def _stated(machine: Machine) -> str:
    return " to ".join(f"{rpm:g}" for rpm in machine.rpm_range or (machine.rpm,)) + " rpm"
