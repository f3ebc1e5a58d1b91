"""What a column's name suggests that it holds. Its values have the last word, in `roles`."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass
from functools import lru_cache

from rotorwatch.recordings.sheet import is_placeholder
from rotorwatch.recordings.units import g_per_unit, known_unit, seconds_per_unit

RATE_NAME = (
    r"(?:fs|f_s|sr|srate|sfreq|f_?samp(?:le)?|odr|abtast(?:rate|frequenz)|scan[\s_]?rate|"
    r"samp(?:le|ling)?[\s_]?(?:rate|freq|frequency))(?:[\s_]?hz)?|rate[\s_]?hz"
)
# A smaller bare number is rather in kilohertz, or is the full scale that `FS` also stands for.
LOWEST_BARE_RATE_HZ = 100
STEP_NAME = (
    r"dt|(?-i:Ts)|delta[\s_]?[tx]|sampl(?:e|ing)[\s_]?(?:interval|period)|time[\s_]?step|"
    r"[tx][\s_]?(?:interval|inc|increment)|wf_increment"
)
# What a machine may do, rather than what it did.
RATING = r"rated|max|(?<![a-z/])min|limit"
# Units as words of a name, where `kW` has become `k w`. No vibration is in the first kind. The
# second may also be a place or a position, as `bar` and `MV` are, and only follow a quantity.
_FOREIGN_UNIT = r"k ?w|[hkm] ?pa|mbar|psi|deg ?[cf]|celsius|pct|percent|dps|krpm|(rev|rad|deg) s"
_ANY_UNIT = rf"( in)?( ({_FOREIGN_UNIT}|bar|pa|k? ?n ?m|k ?n|m ?[av]|amps?|k? ?hz|rps|rh|d ?b))?"
_REMARK = r"(.* )?(comments?|notes?|remarks?|events?|mark(er)?s?|flags?|alarms?)( \d+)?"
_NO_PLACE = r"\b(\d+|acc\w*|vib\w*|ch|channel|sensor|signal|data|value|amplitude|raw|time|g|axis)\b"
_END = r"|\b(n?de|ode|fe|n?ds|[io]b|(in|out)board|non|opposite|drive|(fan|free) end|end)\b"


class Hint(enum.Enum):
    """A name's meaning, as a pattern of its lower-case words. The first that matches holds."""

    TIME = (
        r"((elapsed|relative|rel|sample|unix|epoch|utc|local|system) ?)?"
        r"(t|ts|times?|time ?stamps?|date|date ?time|clock|datum|zeit|uhrzeit|zeitstempel|temps|"
        r"tiempo|tempo|时间|x value)|elapsed|epoch"
    )
    COUNTER = (
        r"index|idx|row|record|#|no|seq|sequence|counter|unnamed 0|sample ?(no|number|index|id|#)|"
        r"year|month|day|hours?|minutes?|((milli|micro|[uμµ]) ?)?seconds?"
    )
    FREQUENCY = r"(fft )?(f|freqs?|frequency)( k? ?hz| cpm)?|cpm|orders"
    RATE = RATE_NAME
    RPM = r"(.* )?(?<!\d{3} )rpm( .*)?"  # but not `vib 1500 rpm`
    # Never a vibration, whatever the values do.
    AUXILIARY = (
        r"(.* )?(temperature?( [cfk])?|humidity|tach|tacho|tachometer|key ?phasor|trigger|crc|"
        rf"checksum|rssi)( \d+| signal)?{_ANY_UNIT}|"
        r"(.* )?(dt|delta|interval|period|loop|latency|duration)( t| time)? ([mnuμ]s|micros|millis)"
    )
    MAGNITUDE = r"(.* )?(absolute|abs|magnitude|resultant|norm|total|rms|svm|enmo|vector sum)( .*)?"
    # Also names that people give to a waveform, as in `high speed` or `inner fault`.
    LABEL = (
        r"(.* )?(labels?|class|target|fault|condition|status|state|mode|type|id|anomaly|y true)|"
        + _REMARK
    )
    SETTING = (
        rf"(.* )?(device|battery( v)?|temp( [cfk])?|speed|drehzahl|load|{STEP_NAME}){_ANY_UNIT}"
    )
    TIMELIKE = r"(.* )?(time|timestamp|elapsed|zeit)( .*)?"  # `DE_time` is a signal
    UNNAMED = r"(?!)"
    OTHER = r".*"


@dataclass(frozen=True)
class Meaning:
    """A name's hint, and the size in seconds of a unit of time among its words."""

    hint: Hint
    unit_s: float | None = None
    other_unit: bool = False
    """As a time, it is in a unit whose size is not read, such as hours, `10^-3 s` or `100 us`."""


_WORD = re.compile(r"(?:[^\W\d_]|\ufffd)+|\d+|#")  # an undecodable µ must not leave a plain s
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_OTHER_SENSOR = re.compile(
    r"(?!.*\b(bearing|brg|gear|gearbox|housing|drive|side|end)\b)"  # as in "yaw drive"
    r"(.* )?(gyr(o|oscope)?[xyz]?|gy ?[xyz]|angular|rotation|omega|magnet\w*|mag ?[xyz]|compass|"
    r"quat(ernion)?|euler|orientation|yaw)( .*)?|"
    rf"(.* )?(current|torque|pressure|mic|microphone)( [\dabcuvw]+)?{_ANY_UNIT}|"
    rf".* ({_FOREIGN_UNIT})"
)
_ACCELEROMETER = re.compile(r"(.* )?(acc(el\w*)?[xyz]?|ac? ?[xyz]|vib\w*)( .*)?")
# Alone these may be accelerations: gx is in g, and a mill has rolls.
_BESIDE_ACCELEROMETER = re.compile(
    r"[gwmv] ?[xyz]( .*)?|q ?[wxyz0-3]|roll|pitch|heading|"
    r"(vel(ocity)?|disp(lacement)?|jerk|ang(le)?|tilt|inclination) ?[xyz]?( \d+| deg)?|"
    r"[xyz] (vel(ocity)?|disp(lacement)?|angle|tilt)|latitude|longitude|altitude|"
    rf"(voltage( v)?|v ?bat+|force( n)?|sound|flow|temp)( [\dxyz]+)?{_ANY_UNIT}"
)
# Figures that sum up a waveform.
_STATISTIC = (
    r"[avg]?rms|std|stdev|stddev|variance|peak|p 2 p|ptp|crest|kurtosis|env(elope)?|overall|sum|"
    r"odba|ve ?dba"
)
# These mean something derived only beside the signal that the rest of the name gives.
_OPERATION = (
    r"mean|avg|average|median|min|max|var|abs|mag|sq|squared|level|energy|power|db|amp|amplitude|"
    r"moving|rolling|running|ma|ema|smooth(ed)?|filt(ered)?|[lhb]pf?|(low|high|band) ?pass|"
    r"detrend(ed)?|norm(ali[sz]ed)?|diff|jerk|int(egral|egrated)?|vel(ocity)?|disp(lacement)?|fft|"
    rf"sd|sigma|pk|pp|pkpk|kurt|skew(ness)?|{_STATISTIC}"
)
_OTHER_TIME_UNIT = re.compile(
    r"\b(h|hrs?|hours?|days?|mins|minutes?|ticks?|revs?|(10|e) \d+|(0 \d+|\d\d+) [mnuμ]?s(ec)?)\b"
)
_MATRIX_COLUMN = re.compile(r".*\[\d+\]")


@lru_cache(maxsize=256)  # a folder of snapshots repeats its names
def meaning_of(name: str) -> Meaning:
    """Interpret a name such as `timeMs`, `Motor speed` or the `run.time` of a struct."""
    if is_placeholder(name) or _MATRIX_COLUMN.fullmatch(name):
        return Meaning(Hint.UNNAMED)
    words = _words(name)
    units = [unit_s for word in words if (unit_s := seconds_per_unit(known_unit(word)))]
    rest = [word for word in words if word != "in" and not seconds_per_unit(known_unit(word))]
    only_a_unit = bool(units) and not rest and words != ["min"]
    hint = _hint(" ".join(words))
    if hint in (Hint.OTHER, Hint.TIMELIKE):
        field = name.rpartition(".")[2].lower()
        if only_a_unit or Hint.TIME in (_hint(" ".join(rest)), _hint(field)):
            hint = Hint.TIME
    if _OTHER_TIME_UNIT.search(" ".join(words)):
        return Meaning(hint, other_unit=True)
    is_time = only_a_unit or hint in (Hint.TIME, Hint.TIMELIKE)
    return Meaning(hint, units[-1] if units and is_time else None)


@lru_cache(maxsize=256)
def of_other_sensors(names: tuple[str, ...]) -> frozenset[str]:
    """Those among the names of a file's signals that belong to a gyroscope or the like."""
    spelled = {name: " ".join(_words(name)) for name in names}
    sure = {name for name, words in spelled.items() if _ACCELEROMETER.fullmatch(words)}
    has_axes = bool(sure) or {"x", "y", "z"} <= set(spelled.values())
    others = frozenset(
        name
        for name, words in spelled.items()
        if (_OTHER_SENSOR.fullmatch(words) and (name not in sure or words.startswith("angular")))
        or (has_axes and _BESIDE_ACCELEROMETER.fullmatch(words))
    )
    return others if len(others) < len(spelled) else frozenset()


@lru_cache(maxsize=256)
def named_as_derived(names: tuple[str, ...]) -> tuple[frozenset[str], frozenset[str]]:
    """Of the names of a file's signals, those like `x_mean` beside `x`, and those like `rms`."""
    spelled = {name: " ".join(w for w in _words(name) if not g_per_unit(w)) for name in names}
    after_another, statistics = set(), set()
    for name, words in spelled.items():
        stem = " ".join(re.sub(rf"\b(?:{_OPERATION})\b( \d+$)?", "", words).split())
        if stem and stem != words and stem in spelled.values():
            after_another.add(name)
        if re.search(rf"\b(?:{_STATISTIC})\b", words):
            statistics.add(name)
    return frozenset(after_another), frozenset(statistics if len(statistics) < len(spelled) else ())


def end_of(name: str) -> str | None:
    """ "DE" or "NDE", if a name says at which end of a machine its sensor is."""
    words = " ".join(_words(name))
    if re.search(
        r"\b((nde|ode|mo)[hva]|nde|nds|ode|fe|ob|"
        r"(fan|free) end|(non|opposite) ?drive|non de|outboard)\b",
        words,
    ):
        return "NDE"
    return "DE" if re.search(r"\b((de|mi)[hva]|de|ds|ib|drive end|inboard)\b", words) else None


def name_other_places(one: str, other: str) -> bool:
    """Whether each of two channels' names says something of its place that the other does not."""
    ends = {end_of(one), end_of(other)}
    own, others = (
        set(
            re.sub(
                _NO_PLACE if len(ends) > 1 or None in ends else _NO_PLACE + _END,
                " ",
                " ".join(_words(name)),
            ).split()
        )
        for name in (one, other)
    )
    return bool(own - others and others - own)


def is_remark(name: str) -> bool:
    """Whether a column of that name is for an occasional word or mark."""
    return re.fullmatch(_REMARK, " ".join(_words(name))) is not None


def is_accelerometer(name: str) -> bool:
    """Whether the name says so."""
    return _ACCELEROMETER.fullmatch(" ".join(_words(name))) is not None


@lru_cache(maxsize=256)
def triaxial(names: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """Each three of the names that differ only in x, y and z, and so are one sensor's axes."""
    spellings = (
        tuple(name[:at] + axis + name[at + 1 :] for axis in ("xyz" if letter == "x" else "XYZ"))
        for name in names
        for at, letter in enumerate(name)
        if letter in "xX"
    )
    return tuple(axes for axes in spellings if set(axes) <= set(names))


def _words(name: str) -> list[str]:
    return _WORD.findall(_CAMEL_HUMP.sub(" ", name).lower())


def _hint(words: str) -> Hint:
    return next(hint for hint in Hint if re.fullmatch(hint.value, words, re.DOTALL))
