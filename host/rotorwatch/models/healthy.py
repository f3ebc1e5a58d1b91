"""Which classes are no fault, told by the words in their labels."""

import re
from collections.abc import Sequence

from rotorwatch.errors import InputError

#: These say that something is sound.
_SOUND = re.compile(
    r"\b(healthy|undamaged|intact|faultless|(no|non|without) ?(fault|defect|damage)[sdy]?"
    r"|(fault|defect|damage) ?free)\b"
)
#: These may be said of something else, such as the load.
_FINE = {"normal", "good", "ok", "okay", "baseline", "health"}
_DENIAL = re.compile(r"\b(not|non|un|ab|no(?! load)|bad|poor|never|almost|nearly)\b")
_FAULT = re.compile(
    r"\b(inner|outer|ball|roller|cage|race|ir|or|bpf[io]|bsf|ftf|worn|wear|bent|rub(bing)?)s?\b"
    r"|fault|fail|defect|damag|broken|crack|chip|spall|pitt|missing|loose|[mn]balanc|misalign"
    r"|eccentric|cavitat|leak"
)
#: How a machine was run, which says nothing of its health.
_CONDITION = re.compile(
    r"\b((no|low|mid|medium|high|half|full|normal) (load|speed)|(\d+ )+(hp|k?hz|rpm|kw|nm|lbs?|kg)"
    r"|(un)?loaded|idle|slow|fast|state|condition|operation|running|data|class)\b"
)
#: What is sound. Of several such labels, each may mean that something else is not.
_SUBJECT = re.compile(
    r"\b(\d+|machine|motor|pump|fan|gear|gearbox|bearing|shaft|drive|rotor|compressor|spindle)\b"
)


def healthy_by_name(labels: Sequence[str]) -> tuple[tuple[bool, ...], tuple[str, ...]]:
    """For each class, whether it is surely no fault; and the labels that leave that in doubt.

    No list of faults is complete, so any word that is not known to be harmless raises a doubt.
    """
    words = [_words(label) for label in labels]
    # What every label says, such as a site's name or "normal load", tells no class from another.
    common = set.intersection(*map(set, words)) if len(labels) > 1 else set()
    candidates = [_is_candidate(own, common) for own in words]
    sure = [
        candidate and _says_only_healthy(own, common, alone=sum(candidates) == 1)
        for own, candidate in zip(words, candidates, strict=True)
    ]
    doubtful = (x for x, c, s in zip(labels, candidates, sure, strict=True) if c and not s)
    return tuple(sure), tuple(doubtful)


def decided_by_name(labels: Sequence[str], option: str) -> tuple[bool, ...]:
    """For each class, whether it is no fault. A doubt is an error that asks for the `option`."""
    healthy, doubtful = healthy_by_name(labels)
    if doubtful:
        raise InputError(
            f"the name does not tell whether the class {doubtful[0]!r} is healthy or a fault: "
            f"name every healthy class with {option}"
        )
    return healthy


def _words(label: str) -> list[str]:
    spelt = re.sub("(?<=[a-z])(?=[A-Z])", " ", re.sub(r"^\s*[!~¬]", "not ", label))
    return re.findall(r"[^\W\d_]+|\d+", spelt.casefold())


def _is_candidate(words: list[str], common: set[str]) -> bool:
    rest, sound = _SOUND.subn("", " ".join(words))
    named = sound or _FINE & set(words) - common or (words and set(words) <= _FINE)
    return bool(named) and not _DENIAL.search(rest) and not _FAULT.search(rest)


def _says_only_healthy(words: list[str], common: set[str], alone: bool) -> bool:
    rest, sound = _SOUND.subn("", _CONDITION.sub("", " ".join(words)))
    left = set((_SUBJECT.sub("", rest) if alone else rest).split())
    return bool(sound or left & _FINE) and left - common <= _FINE
