"""Searching a range of speeds for the one that explains the lines, steady or changing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from rotorwatch.analysis.speed.comb import REACH, Comb, speeds_between
from rotorwatch.analysis.speed.following import in_phase, tracks
from rotorwatch.analysis.speed.teeth import ENVELOPE, SIGNAL, Teeth, row_of, teeth_of
from rotorwatch.analysis.speed.track import Doubles, Speed
from rotorwatch.analysis.speed.views import Views, views_of
from rotorwatch.bindings.lines import BEARING_SLIP
from rotorwatch.physics.spectrum import FLOOR_BINS, Floats
from rotorwatch.physics.train import BELT_SLIP, Rotor, Shaft, rotors_of

#: The views reach this order of the fastest shaft, or the train's highest tooth, up to the second.
TOP_ORDERS = (40.0, 400.0)
#: A spectrum's segments last this long, or this many turns of the slowest shaft if that is longer.
SEGMENT_S, SEGMENT_TURNS = 4.0, 64
#: Lines show a speed from this score: that of a first order alone, 20 dB over the floor.
SHOWN = 3.5
#: The best of a range of 3 to 1 scores up to this by chance, on rigs whose shaft makes no line.
BEYOND_CHANCE = 7.0
#: Speeds within this share of each other are one answer, and not rivals.
SAME_SPEED = 0.03
#: A speed is sure if its best rival scores less than this share of it.
RIVAL_SHARE = 0.88
#: Half and a third of a speed fit its lines too. Such a fraction is worth only so much that this
#: share of its score is from lines of its own.
FRACTIONS, LEAST_OWN = (2, 3), 0.4
#: But it is the true speed if its own lines are nearly as strong as the rest: by this share.
EVEN_ROW = 0.85
#: A bearing strikes, or blades pass, up to this many times in a turn.
FASTER_PARTS = range(2, 11)
#: A bearing's harmonics that are sought in the envelope.
BEARING_HARMONICS = (1, 2, 3)
#: Those of a belt's own rate that are sought.
BELT_HARMONICS = (1, 2, 3, 4)
#: A loose shaft's lines lie at these multiples of half its speed.
HALF_ORDERS = (1, 3, 5, 7)
#: A changing speed must beat a steady one by this factor.
CLEARLY_BETTER = 1.15


@dataclass(frozen=True)
class Fit:
    """The best speed of a range, with its score and that of the best other speed.

    Attributes:
        locked: The part of the score that is from lines which cannot slip.
        turning: That part and the lines of belts and their shafts: all but the bearings'.
        first: The part that is from the strongest first order, of a shaft or a mesh.
        struck: The part that is from the envelope.
        placed: Whether lines show it that cannot be a race's.
    """

    hz: float
    score: float
    rival: float
    locked: float
    turning: float
    first: float
    struck: float
    placed: bool

    @property
    def shown(self) -> bool:
        """Whether the lines bear it out."""
        return self.locked >= SHOWN

    @property
    def sure(self) -> bool:
        """Whether they also rule out the rest of the range."""
        return self.shown and self.score >= BEYOND_CHANCE and self.rival < RIVAL_SHARE * self.score


@dataclass(frozen=True, eq=False)
class Search:
    """The lines of one part, by the angle that `speed` gives. Its mean is of no account."""

    views: Views
    train: tuple[Shaft, ...]
    segment_s: float
    speed: Speed
    comb: Comb
    _fits: dict[tuple[float, float, bool], Fit] = field(default_factory=dict, init=False)

    def along(self, speed: Speed) -> "Search":
        """By another angle."""
        comb = Comb(self.views.by_angle(speed), self.segment_s, speed)
        return replace(self, speed=speed, comb=comb)

    def without(self, row_hz: float) -> "Search":
        """With all harmonics of that frequency left out, as explained."""
        return replace(self, comb=self.comb.without([row_hz]))

    def followed(self, low_hz: float, high_hz: float) -> "Search":
        """By the angle that makes the lines sharpest, for a mean speed in that range."""
        steady = best = self.fit(low_hz, high_hz)
        hz = steady.hz if steady.sure else (low_hz * high_hz) ** 0.5
        chosen, sharpest = self, _sharpness(self.comb)
        for speed in tracks(self.views, self.speed.scaled_to(60 * hz)):
            search = self.along(speed)
            fit, sharpness = search.fit(low_hz, high_hz), _sharpness(search.comb)
            # Lines that stay in their place are sharpest if the speed is taken to be steady.
            stronger = fit.locked > max(CLEARLY_BETTER * best.locked, best.locked + SHOWN / 2)
            sharper = sharpness > CLEARLY_BETTER * sharpest + 1
            # A bearing's lines wander as it slips, and to follow those would smear the shaft's.
            if stronger or (sharper and (fit.locked > best.locked or not best.shown)):
                chosen, best, sharpest = search, fit, sharpness
            if stronger and sharper and fit.sure and not steady.sure:
                break
        if chosen is self or not best.shown:
            return chosen
        teeth = _locked_teeth(rotors_of(self.train))
        orders = teeth.order[teeth.view == SIGNAL].tolist()
        if finer := in_phase(self.views, chosen.speed.scaled_to(60 * best.hz), orders):
            return max(chosen, self.along(finer), key=lambda each: _sharpness(each.comb))
        return chosen

    def fit(self, low_hz: float, high_hz: float, hum: bool = False) -> Fit:
        """The best speed in that range. With `hum`, a line at the mains' frequency counts fully."""
        if (key := (low_hz, high_hz, hum)) not in self._fits:
            self._fits[key] = self._fit(*key)
        return self._fits[key]

    def _fit(self, low_hz: float, high_hz: float, hum: bool) -> Fit:
        rotors, speeds_hz = rotors_of(self.train), speeds_between(low_hz, high_hz)
        teeth = _locked_teeth(rotors)
        evidence = self.comb.evidence(teeth, speeds_hz, hum)
        total = evidence.sum(axis=0)
        # Every n-th harmonic alone is the row of some faster part, such as a bearing's race.
        apart = teeth.harmonic % np.array(FASTER_PARTS)[:, None] > 0
        rests = apart.astype(np.float32) @ evidence
        own = dict(zip(FASTER_PARTS, rests, strict=True))
        locked = np.minimum(total, rests.min(axis=0) / LEAST_OWN)
        # What slips can bear a speed out, but not give one: a line may be any part's.
        belts, bearings = self._slipping(rotors, speeds_hz)
        halves = self._halves(rotors, speeds_hz)
        # A belt's ratio is the train's own, so its lines count fully beside a sure first shaft.
        most = locked.clip(0) + belts * (locked >= BEYOND_CHANCE)
        scores = locked + np.minimum(belts + bearings + halves, most)

        def near(index: int, factor: float, share: float) -> NDArray[np.bool_]:
            return np.abs(speeds_hz / (factor * speeds_hz[index]) - 1) <= share

        def is_even(index: int, n: int) -> bool:
            return bool(own[n][index] > EVEN_ROW * total[index] * (n - 1) / n)

        best = int(scores.argmax())
        score = float(scores[best])
        for n in FRACTIONS:
            below = np.where(near(best, 1 / n, REACH), scores, 0)
            if below.max() > max(score / 2, 0) and is_even(int(below.argmax()), n):
                best = int(below.argmax())
        multiples: list[float] = [1, *(n for n in FRACTIONS if is_even(best, n))]
        # A row that slips is a worn race's, or a belt-driven shaft's, if its driver shows as well.
        driving = (evidence[0] >= SHOWN) & (locked >= BEYOND_CHANCE) & (scores > score / 2)
        driving &= ~np.any([near(best, n, 2 * REACH) for n in FRACTIONS], axis=0)
        driving &= ~near(best, 1, SAME_SPEED)
        # The driver must also make up for what else bore the row out as the first shaft's.
        driving &= locked + evidence[teeth.order == teeth.harmonic, best].sum() > score
        for order, tolerance in _slipping_orders(rotors) if driving.any() else ():
            if (drivers := driving & near(best, 1 / order, tolerance)).any():
                best, multiples = int(np.where(drivers, scores, 0).argmax()), [1, order]
                score = float(scores[best])
                break
        # Where the first shaft makes no line, those behind a belt still speak against other speeds.
        rivals = np.maximum(scores, belts)
        rivals = rivals[~np.any([near(best, n, SAME_SPEED) for n in multiples], axis=0)]
        # A race whose lines slip near whole orders would pull the speed onto them, and so hide.
        steady = ~_may_be_a_races(teeth, rotors)
        own_scores = np.where(near(best, 1, BEARING_SLIP), evidence[steady].sum(axis=0), 0)
        placing, place = teeth, best
        if own_scores.max() >= SHOWN:
            placing, place = teeth.where(steady), int(own_scores.argmax())
        return Fit(
            self.comb.refined(placing, float(speeds_hz[place])),
            score,
            float(rivals.max(initial=0)),
            float(locked[best]),
            float(locked[best] + belts[best]),
            float(evidence[(teeth.view == SIGNAL) & (teeth.harmonic == 1), best].max()),
            float(evidence[teeth.view == ENVELOPE, best].sum()),
            placing is not teeth,
        )

    def shaft_orders(self, shaft_hz: float) -> dict[str, float]:
        """The true orders of the shafts that a belt drives, where their lines show."""
        orders: dict[str, float] = {}
        for index, shaft in enumerate(self.train):
            if not shaft.pulleys:
                continue
            rotors = rotors_of(self.train, orders)
            rotor = rotors[index]
            speeds_hz = speeds_between(
                shaft_hz * (1 - rotor.tolerance), shaft_hz * (1 + rotor.tolerance)
            )
            # The shafts that it drives in turn by gears slip with it.
            moved = rotors_of(self.train, orders | {shaft.name: rotor.order})
            locked = [new for new, old in zip(moved, rotors, strict=True) if old.tolerance]
            teeth = _locked_teeth(locked)
            known = [each.order * shaft_hz for each in rotors if not each.tolerance]
            comb = self.comb.without(known)
            scores = comb.evidence(teeth, speeds_hz).sum(axis=0)
            if scores.max() >= SHOWN:
                hz = comb.refined(teeth, float(speeds_hz[scores.argmax()]))
                orders[shaft.name] = rotor.order * hz / shaft_hz
        return orders

    def _halves(self, rotors: list[Rotor], speeds_hz: Doubles) -> Doubles:
        """The evidence of a loose shaft's half orders, where half the speed is no answer itself."""
        best = np.zeros(len(speeds_hz))
        for rotor in (rotor for rotor in rotors if not rotor.tolerance):
            teeth = row_of(SIGNAL, rotor.order / 2, HALF_ORDERS)
            lines = self.comb.evidence(teeth, speeds_hz)
            best = np.maximum(best, lines.sum(axis=0) * (lines[0] >= SHOWN))
        return best * (speeds_hz < 2 * speeds_hz[0])

    def _slipping(self, rotors: list[Rotor], speeds_hz: Doubles) -> tuple[Doubles, Doubles]:
        """The evidence of belts and their shafts, and of the bearing part that shows best."""
        belts, bearings = np.zeros(len(speeds_hz)), np.zeros(len(speeds_hz))
        for rotor in rotors:
            if rotor.tolerance:
                belts += self.comb.loose_scores(teeth_of(rotor), BELT_SLIP, speeds_hz)
            if belt := rotor.belt:
                teeth = row_of(SIGNAL, belt.order, BELT_HARMONICS)
                belts += self.comb.loose_scores(teeth, BELT_SLIP, speeds_hz)
        for order, tolerance in _race_orders(rotors):
            teeth = row_of(ENVELOPE, order, BEARING_HARMONICS)
            bearings = np.maximum(bearings, self.comb.loose_scores(teeth, tolerance, speeds_hz))
        return belts, bearings


def _race_orders(rotors: Sequence[Rotor]) -> Iterator[tuple[float, float]]:
    """The order of each race that is known, and how far it may slip."""
    for rotor in rotors:
        for bearing in dict.fromkeys(rotor.shaft.bearings):
            if orders := bearing.orders:
                for order in filter(None, (orders.bpfo, orders.bpfi)):
                    yield order * rotor.order, bearing.tolerance + rotor.tolerance


def _locked_teeth(rotors: Sequence[Rotor]) -> Teeth:
    return teeth_of(*(rotor for rotor in rotors if not rotor.tolerance))


def _may_be_a_races(teeth: Teeth, rotors: Sequence[Rotor]) -> NDArray[np.bool_]:
    """In the envelope, a race's sidebands reach all but a shaft's first harmonics."""
    orders, tolerances = np.reshape(list(_race_orders(rotors)), (-1, 2)).T[..., None, None]
    lines = orders * np.array(BEARING_HARMONICS)[:, None]
    near = (np.abs(teeth.order - lines) < tolerances * teeth.order).any(axis=(0, 1))
    return np.where(teeth.view == ENVELOPE, teeth.harmonic > 2, near)


def _slipping_orders(rotors: Sequence[Rotor]) -> Iterator[tuple[float, float]]:
    """The order of each belt-driven shaft and each race, and how far it may slip."""
    yield from ((rotor.order, rotor.tolerance) for rotor in rotors if rotor.tolerance)
    yield from _race_orders(rotors)


def search_of(
    rows: Floats, rate_hz: float, train: tuple[Shaft, ...], speed: Speed, hz: tuple[float, float]
) -> Search:
    """The lines of live channels, for a first shaft that turns at between `hz`."""
    rotors = rotors_of(train)
    orders = [rotor.order for rotor in rotors]
    highest = teeth_of(*rotors).order.max()
    top_order = np.clip(1.2 * highest, *np.multiply(TOP_ORDERS, max(orders)))
    views = views_of(rows, rate_hz, top_order * hz[1])
    segment_s = max(SEGMENT_S, SEGMENT_TURNS / (min(orders) * hz[0]))
    segment_s = max(segment_s, 2 * FLOOR_BINS / views.rate_hz)
    comb = Comb(views.by_angle(speed), segment_s, speed)
    return Search(views, train, segment_s, speed, comb)


def _sharpness(comb: Comb) -> float:
    """How much of the power of each span of bins lies in few of them, beyond what noise has."""
    ratios = comb.ratios.mean(axis=1, dtype=np.float64)
    spans = ratios[:, : ratios.shape[1] // FLOOR_BINS * FLOOR_BINS].reshape(-1, FLOOR_BINS) + 1e-9
    crowding = (spans**2).mean(axis=1) / spans.mean(axis=1) ** 2
    return float(np.log(crowding / 3).clip(0).sum())
