"""The options of every command that talks to a node."""

from typing import Annotated

from typer import Argument, Option

PORT_HELP = "A serial device, sim://FLASHFILE, emu://FLASHFILE, or any URL that pyserial opens."

Port = Annotated[str, Argument(metavar="PORT", help=PORT_HELP)]
Baud = Annotated[
    int | None, Option(metavar="N", min=1, help="The line's speed. [default: the firmware's own]")
]
