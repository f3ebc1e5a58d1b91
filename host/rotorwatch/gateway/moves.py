"""Which names' histories an edit of the plant file has given to other names."""

from collections.abc import Container, Mapping
from itertools import count

from rotorwatch.gateway.machines import Memory
from rotorwatch.gateway.points import Point
from rotorwatch.gateway.verdicts import FOLDER_ID


def moves_of(memories: Mapping[str, Memory], points: Mapping[str, Point]) -> dict[str, str]:
    """For each name whose port or folder another point now has, that point's name.

    A node goes only from a name that has left, to one that has no node: anything else may as well
    be a slip in a port or an address. Of several names that have had one place, the last in
    `memories` counts.
    """
    settled = {
        n for n, point in points.items() if n in memories and memories[n].place == point.place
    }
    free: dict[str | None, list[str]] = {}
    for name, point in points.items():
        if point.place and name not in settled:
            free.setdefault(point.place, []).append(name)
    moves = {
        old: free[memory.place].pop()
        for old, memory in reversed(list(memories.items()))
        if old not in settled and free.get(memory.place)
    }

    def is_plain(old: str, new: str) -> bool:
        if points[new].feed or (old in points and points[old].feed):
            return True
        had = memories[new].node_id if new in memories else None
        return old not in points and (had is None or had.startswith(FOLDER_ID))

    return {old: new for old, new in moves.items() if is_plain(old, new)}


def chain_from(old: str, moves: Mapping[str, str]) -> dict[str, str]:
    """That name's move, and each that has to make room for it."""
    chain = {}
    while old in moves and old not in chain:
        chain[old] = moves[old]
        old = moves[old]
    return chain


def spare_name(name: str, taken: Container[str]) -> str:
    """For a history whose name has gone to another, and whose own place has left the plant."""
    names = (f"{name} (former{f' {number}' * (number > 1)})" for number in count(1))
    return next(each for each in names if each not in taken)
