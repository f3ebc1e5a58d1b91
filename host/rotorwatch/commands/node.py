"""`rotorwatch node`: manage a node's models, settings, baseline and alarm; capture and replay."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from rotorwatch.commands.options import (
    Captures,
    Csv,
    Interval,
    Json,
    ModelFile,
    Report,
    option_group,
    output_option,
    with_limits,
    with_machine_at_any_speed,
    with_reading,
)
from rotorwatch.commands.output import print_json, print_table, progress_bar
from rotorwatch.commands.ports import Address, Baud, Parity, PlantOption, Port, PortOrName
from rotorwatch.errors import InputError, NodeError

if TYPE_CHECKING:
    from rotorwatch.bindings.indicators import Limits
    from rotorwatch.node import Node
    from rotorwatch.physics import Machine
    from rotorwatch.plant.naming import Place
    from rotorwatch.recordings import ReadOptions

app = Typer()
log = logging.getLogger(__name__)


class Kind(StrEnum):
    CLASSIFIER = "classifier"
    BASELINE = "baseline"


class Connect:
    """Where a command's node is. Calling it connects."""

    def __init__(self, place: "Place") -> None:
        self.place = place

    def __call__(self) -> "Node":
        from rotorwatch.node import Node

        port, baud, address, parity = self.place
        return Node(port, baud, address=address, parity=parity)


def _connection(
    port: PortOrName,
    plant: PlantOption = None,
    address: Address = None,
    baud: Baud = None,
    parity: Parity = None,
) -> Connect:
    from rotorwatch.plant.naming import Place, place_of

    return Connect(place_of(Place(port, baud, address, parity), plant))


with_node = option_group("connect", _connection)


@app.command()
@with_node
def status(connect: Connect, json: Json = False) -> None:
    """Show a node's health, models, settings, load and error counts."""
    from rotorwatch.node.formatting import status_json, status_rows

    with connect() as node:
        known = node.identity, node.status(), node.firmware()
    if json:
        print_json(status_json(*known))
    else:
        first, *rest = status_rows(*known)
        print_table(first, rest)


@app.command()
@with_node
def push(connect: Connect, model: ModelFile, json: Json = False) -> None:
    """Store a classifier or a baseline. The old one stays until the new one is verified."""
    from rotorwatch.models import load_model

    loaded = load_model(model)
    with connect() as node, progress_bar("Pushing") as progress:
        node.push(loaded, progress)
    identity, size = f"{loaded.table.identity:08x}", len(loaded.table.data)
    if json:
        print_json({"kind": loaded.kind, "identity": identity, "size_bytes": size})
    else:
        print(f"The node now holds the {loaded.kind} {identity} ({size:,} bytes).")


@app.command()
@with_node
def pull(
    connect: Connect,
    output: Annotated[
        Path, output_option("--output", "-o", metavar="MODEL", help="The file to write.")
    ],
    kind: Annotated[
        Kind | None, Option(help="Which one. [default: the classifier, or else the baseline]")
    ] = None,
) -> None:
    """Save a node's classifier or baseline as a model file."""
    with connect() as node:
        model = node.pull(kind)
    model.save(output)
    print(f"Saved the {model.kind} {model.table.identity:08x} as {output}.")


@app.command()
@with_node
def remove(connect: Connect, kind: Annotated[Kind, Argument(help="Which one.")]) -> None:
    """Delete a node's classifier or baseline."""
    with connect() as node:
        node.remove(kind)
    print(f"The node now holds no {kind}.")


@app.command("set")
@with_node
@with_machine_at_any_speed
@with_limits
def change(
    connect: Connect,
    machine: "Machine",
    limits: "Limits",
    interval: Interval = None,
    range_g: Annotated[
        int | None, Option("--range", metavar="2|4|8|16", help="The sensor's full scale, in g.")
    ] = None,
    ppr: Annotated[
        int | None,
        Option(metavar="N", help="Pulses a turn of a tachometer on the first shaft; 0 for none."),
    ] = None,
    forget_machine: Annotated[
        bool, Option("--forget-machine", help="First drop the speed, train and zones.")
    ] = False,
    new_address: Annotated[
        int | None, Option(metavar="N", help="Move it there. 0 gives it a line of its own again.")
    ] = None,
    new_baud: Annotated[int | None, Option(metavar="N", help="Of its shared line.")] = None,
    new_parity: Annotated[str | None, Option(metavar="even|odd|none", help="Likewise.")] = None,
    json: Json = False,
) -> None:
    """Change a node's settings. Those not given stay as they are.

    A node that has no address takes the one of --address, with --baud and --parity.
    """
    from rotorwatch.node.addressing import addressed, changed, move
    from rotorwatch.node.formatting import parse_duration, settings_json, settings_text

    interval_s = None if interval is None else parse_duration(interval)
    with addressed(*connect.place) as node:
        wanted = changed(node.line, new_address, new_baud, new_parity)
        settings = node.set(
            machine=machine,
            range_g=range_g,
            interval_s=interval_s,
            forget_machine=forget_machine,
            limits=limits,
            ppr=ppr,
        )
        move(node, wanted)
        line = node.status().line  # a device server or a pseudo-terminal passes on no framing
    if json:
        print_json(settings_json(settings) | {"line": line and vars(line)})
    else:
        print(settings_text(settings) + f"; {line}" * bool(line))


@app.command()
def scan(
    port: Port,
    baud: Baud = None,
    parity: Parity = None,
    last: Annotated[int, Option(metavar="N", min=1, help="The last address to ask.")] = 247,
    every_rate: Annotated[
        bool, Option("--every-rate", help="Try each baud rate and parity, which takes minutes.")
    ] = False,
    json: Json = False,
) -> None:
    """List the nodes and other devices on a shared line."""
    from rotorwatch.node import addressing

    with progress_bar("Scanning") as progress:
        found = addressing.scan(port, baud, parity, last, every_rate, progress)
    if json:
        for each in found:
            print_json(vars(each.line) | {"kind": each.kind, "node_id": each.node_id})
    elif found:
        rows = [(str(each.line.address), each.line.framing, str(each)) for each in found]
        print_table(("address", "line", "device"), rows)
    if not found:
        cure = "check the power, and that A and B are not swapped"
        cure += "" if every_rate else ", or try --every-rate"
        raise NodeError(f"nothing answers on {port}: {cure}")


@app.command()
@with_node
@with_machine_at_any_speed
def learn(
    connect: Connect,
    machine: "Machine",
    duration: Annotated[
        str | None, Option(metavar="TIME", help="Of running, such as 90min. [default: 24h]")
    ] = None,
    interval: Interval = None,
    add: Annotated[
        bool, Option("--add", help="Keep the baseline, and add the present speed or load.")
    ] = False,
    finish: Annotated[bool, Option("--finish", help="End the learning now.")] = False,
    cancel: Annotated[bool, Option("--cancel", help="Go back to the stored baseline.")] = False,
) -> None:
    """Have a node learn its healthy machine. It carries on with no host attached."""
    from rotorwatch.node.formatting import duration_text, learning_notes, parse_duration

    duration_s = None if duration is None else parse_duration(duration)
    interval_s = None if interval is None else parse_duration(interval)
    starts = add or any((duration, interval, *vars(machine).values()))
    if finish + cancel + starts > 1:
        raise InputError("--finish and --cancel each go alone")
    with connect() as node:
        if finish:
            node.finish_learning()
            print("The node has its baseline, and is watching.")
        elif cancel:
            node.cancel_learning()
            print("The node has stopped learning.")
        else:
            wanted = node.learn(duration_s, add=add, machine=machine, interval_s=interval_s)
            now = node.status()
            running = duration_text(wanted * now.settings.interval_s)
            print(f"The node is learning {wanted} snapshots, over {running} of running time.")
            for note in learning_notes(now, add):
                log.warning(note)


@app.command()
@with_node
def ack(connect: Connect) -> None:
    """Clear a node's alarm. A fault that goes on raises it again."""
    with connect() as node:
        print("The alarm is cleared." if node.acknowledge() else "There was no alarm.")


@app.command("log")
@with_node
def show_log(connect: Connect, json: Json = False) -> None:
    """Show a node's log of alarms, changes of state and resets."""
    from rotorwatch.node.item_formatting import item_json, item_line

    with connect() as node:
        events = node.events()
    for event in events:
        print_json(item_json(event)) if json else print(item_line(event))


@app.command()
@with_node
def reset(connect: Connect) -> None:
    """Restart a node. Its models, settings and alarm stay."""
    with connect() as node:
        node.reset()
        print(f"The node is back, in boot {node.identity.boot}.")


@app.command()
@with_node
def erase(connect: Connect) -> None:
    """Give up a store that newer firmware wrote, with its models, settings, log and alarm."""
    with connect() as node:
        node.erase()
    print("The store is empty, and the machine is not watched: start with `node learn`.")


@app.command()
@with_node
def capture(
    connect: Connect,
    output: Captures = Path(),
    label: Annotated[
        str | None, Option(metavar="NAME", help="The class: a subfolder, as `train` reads it.")
    ] = None,
    count: Annotated[
        int | None, Option(metavar="N", help="Bursts. [default: 1, or 10 with --label]")
    ] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="Of each. [default: what fits easily]")
    ] = None,
    channel: Annotated[
        list[str] | None, Option(metavar="C", help="X, Y or Z. Repeatable. [default: all]")
    ] = None,
    json: Json = False,
) -> None:
    """Save raw bursts from a node's sensor, each without a gap and in a file of its own."""
    from rotorwatch.node.capture import capture_to_files

    with connect() as node, progress_bar("Capturing") as progress:
        paths = capture_to_files(
            node,
            output,
            label=label,
            count=count,
            seconds=seconds,
            channels=channel or (),
            progress=progress,
        )
    for path in paths:
        print_json({"file": str(path)}) if json else print(path)


@app.command()
@with_node
@with_reading
@with_machine_at_any_speed
@with_limits
def replay(
    connect: Connect,
    sources: Annotated[
        list[Path], Argument(metavar="FILE...|FOLDER", help="Recordings, or a run of snapshots.")
    ],
    reading: "ReadOptions",
    machine: "Machine",
    limits: "Limits",
    baseline: Annotated[
        int | None,
        Option(metavar="N", help="Learn from a folder's first N snapshots, for this replay only."),
    ] = None,
    report: Report = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Send recordings through a node's classifier, or a folder through its health monitor."""
    if any(source.is_dir() for source in sources):
        if len(sources) > 1:
            raise InputError("give one folder of snapshots, or else files")
        from rotorwatch.commands.health import show_run
        from rotorwatch.node.health_replay import replay_snapshots

        with connect() as node, progress_bar("Replaying") as progress:
            run = replay_snapshots(
                node, sources[0], baseline, reading, machine, progress, limits=limits
            )
        show_run(run, sources[0], report=report, csv=csv, json=json)
        return
    if baseline is not None:
        raise InputError("--baseline goes with a folder of snapshots, not with a file")
    from rotorwatch.commands.diagnose import show_frames
    from rotorwatch.node.replay import replay_recording

    with connect() as node:
        model = node.pull("classifier")
        frames = (f for s in sources for f in replay_recording(node, s, reading, machine, model))
        show_frames(frames, model, None, report=report, csv=csv, json=json)
