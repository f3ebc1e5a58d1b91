"""Keeps a PLC from reading another machine, when points that are numbered by place have moved."""

from collections.abc import Mapping
from dataclasses import dataclass

from rotorwatch.gateway.machines import Memory
from rotorwatch.gateway.points import Point


@dataclass(frozen=True)
class Units:
    """The unit at which each point is `served`, and the `changed` `Memory.served_units`."""

    served: dict[str, int | None]
    changed: dict[str, tuple[int, ...]]
    problem: str | None


def units_of(
    points: Mapping[str, Point], memories: Mapping[str, Memory], moves: Mapping[str, str]
) -> Units:
    """A unit stays its point's until another states it. `moves` are renamings under way."""
    owners = {unit: name for name, memory in memories.items() for unit in memory.served_units}
    served, withheld, claims = {}, [], {}
    for name, point in points.items():
        served[name], owner = point.unit, owners.get(point.unit or 0)
        if point.unit is None or (owner and moves.get(owner, owner) == name):
            continue
        if owner and point.unit_by_place:
            served[name] = None
            withheld.append((point.unit, owner, name))
        else:
            claims[point.unit] = name
    # While the numbering is in doubt, nobody will program a PLC by it.
    owners |= {u: n for u, n in claims.items() if not (withheld and points[n].unit_by_place)}
    units: dict[str, tuple[int, ...]] = dict.fromkeys(memories, ())
    for unit, name in sorted(owners.items()):
        units[name] += (unit,)
    changed = {name: own for name, own in units.items() if own != memories[name].served_units}
    return Units(served, changed, _problem(*withheld[0], len(withheld) - 1) if withheld else None)


def _problem(unit: int, owner: str, name: str, more: int) -> str:
    return (
        f"unit {unit} was {owner}, and by its place would now be {name}, so it is not served"
        + f" (nor are {more} more)" * bool(more)
        + ". Put the points back in their order, with new ones last, or state each one's "
        "modbus_unit in the plant file"
    )
