"""`rotorwatch stream`."""

import sys
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Annotated

from typer import Argument, Option, Typer

from rotorwatch.commands.options import Json
from rotorwatch.commands.output import print_json
from rotorwatch.commands.ports import PORT_HELP, Baud

app = Typer()


@app.command()
def stream(
    ports: Annotated[list[str], Argument(metavar="PORT...", help=PORT_HELP)],
    count: Annotated[int | None, Option(metavar="N", min=0, help="Stop after N results.")] = None,
    baud: Baud = None,
    json: Json = False,
) -> None:
    """Follow live nodes: a line for each result. Logged events go to standard error."""
    from rotorwatch.node import Node
    from rotorwatch.node.item_wording import item_json, item_line
    from rotorwatch.node.streaming import stream_results

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        nodes = [stack.enter_context(Node(port, baud)) for port in ports]
        for node, result in islice(stream_results(nodes), count):
            if json:
                print_json({"port": node.name} | item_json(result))
            else:
                print(f"{node.name}  " * (len(nodes) > 1) + item_line(result))
            sys.stdout.flush()
