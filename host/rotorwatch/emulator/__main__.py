"""The emulator's process, which `rotorwatch.node.emulated` starts.

Standard input and output are the serial line. The arguments are two descriptors: the flash file,
and a connection that brings the set-up, then calls of `Bench` methods, each of which is answered.
"""

import sys
from contextlib import suppress
from mmap import mmap
from multiprocessing.connection import Connection

from rotorwatch.errors import RotorwatchError


def serve(flash: int, control: Connection) -> None:
    # Imported here, so that a missing Unicorn is reported like any other failure.
    from rotorwatch.emulator.bench import Bench
    from rotorwatch.emulator.board import Parts

    scenario, parts = control.recv()
    bench = Bench(mmap(flash, 0), scenario, Parts(**parts))
    control.send(None)
    while bench.serve(sys.stdin.fileno(), control.fileno()):
        method, arguments = control.recv()
        control.send(getattr(bench, method)(**arguments))


if __name__ == "__main__":
    with Connection(int(sys.argv[2])) as connection, suppress(EOFError, ConnectionError):
        try:
            serve(int(sys.argv[1]), connection)
        except RotorwatchError as error:
            connection.send(error)
