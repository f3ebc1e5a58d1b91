"""What may be vibration in a file and is not read, so that no all-clear rests on the rest alone."""

from collections.abc import Iterable, Iterator, Sequence

from rotorwatch.recordings.names import Hint, is_remark, meaning_of, name_other_places
from rotorwatch.recordings.recording import LeftOut
from rotorwatch.recordings.roles import BLANK, MOSTLY_EMPTY, Roles, swings
from rotorwatch.recordings.sheet import Column, Sheet, is_placeholder
from rotorwatch.recordings.units import g_per_unit, may_be_vibration

# A few empty cells are gaps. Beyond this share, the sound channels lose too much by them.
_MOST_LOST_SHARE = 0.1
_CHOOSE = "choose the others with --channel"


def channels_left_out(sheet: Sheet, roles: Roles, read: Sequence[Column]) -> Iterator[LeftOut]:
    """Where the user has chosen none."""
    for column in roles.signals:
        if column not in read and may_be_vibration(column.unit) and swings(column.values):
            yield _channel(column, "has another length or rate: judge each with --channel")
    for column, why in roles.others.items():
        is_alike = g_per_unit(column.unit) or any(column.unit == each.unit for each in read)
        is_named = why == MOSTLY_EMPTY or not is_placeholder(column.name)
        if why in BLANK and is_named and is_alike and _may_name_a_sensor(column.name):
            yield _channel(column, f"{why}: check its sensor, or {_CHOOSE}")
    for column in sheet.wordy:
        if g_per_unit(column.unit):  # an accelerometer that gives only words, such as OVER
            yield _channel(column, f"holds words, not numbers: check its sensor, or {_CHOOSE}")
    for what in sheet.unread:
        reason = (
            f"The {what} was not read: save it as a table in a file of its own, or if it holds no "
            "waveform, name the channels with --channel."
        )
        yield LeftOut(what, reason)


def unlearned(names: Iterable[str]) -> Iterator[LeftOut]:
    """The channels that a baseline or a model lacks."""
    for name in names:
        reason = f"Channel {name} was not learned, so it is not judged: learn anew, or {_CHOOSE}."
        yield LeftOut(f"channel {name}", reason)


def stand_ins(names: Sequence[str], learned: Sequence[str]) -> Iterator[LeftOut]:
    """The `learned` channels that are matched by their count alone, and with another place's."""
    for name, wanted in zip(names, learned, strict=True):
        if name_other_places(name, wanted):
            reason = (
                f"Channel {name} is judged as the {wanted} that was learned: if it is the same "
                "sensor, name it with --channel."
            )
            yield LeftOut(f"channel {wanted}", reason)


def rows_left_out(lost: int, rows: int) -> tuple[LeftOut, ...]:
    """Of `lost` rows in which only some of the channels have a number."""
    reason = (
        f"{lost:,} of {rows:,} rows were left out, since a channel has no number in them: "
        "judge each channel alone with --channel."
    )
    return (LeftOut("some of the rows", reason),) * (lost > _MOST_LOST_SHARE * rows)


def _may_name_a_sensor(name: str) -> bool:
    return meaning_of(name).hint in (Hint.OTHER, Hint.UNNAMED) and not is_remark(name)


def _channel(column: Column, why: str) -> LeftOut:
    return LeftOut(f"channel {column.name}", f"Channel {column.name} was left out. It {why}.")
