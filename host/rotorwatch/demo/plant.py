"""Three simulated machines behind a gateway. One of them is failing."""

import logging
from pathlib import Path
from urllib.parse import urlencode

from rotorwatch.gateway import GatewayOptions, watch
from rotorwatch.node import Node
from rotorwatch.physics import machine_from

log = logging.getLogger(__name__)

INTERVAL_S = 10
LEARNING_S = 600
SPEED = 20  # simulated seconds in a real one, so two snapshots a second
MACHINES: dict[str, dict[str, float | str]] = {
    "Simulated fan": {"rpm": 1180, "level": 0.7},
    "Simulated feed pump": {
        "rpm": 1480,
        "condition": "outer-race",
        "onset": 10 * SPEED,
        "growth": 120 * SPEED,
    },
    "Simulated compressor": {"rpm": 2950},
}


def show_plant(folder: Path, address: str, count: int | None = None) -> None:
    """Teach three virtual nodes, then serve their page until Ctrl-C or `count` results."""
    log.info("Three virtual nodes are learning their simulated machines.")
    folder.mkdir(parents=True, exist_ok=True)
    ports = {}
    for seed, (name, scenario) in enumerate(MACHINES.items()):
        port = f"sim://{folder / name.split()[-1]}.flash"
        healthy = scenario | {"condition": "healthy", "seed": seed}
        machine = machine_from(rpm=float(scenario["rpm"]), bearing="6205", iso_class="medium-rigid")
        with Node(f"{port}?{urlencode(healthy)}") as node:
            node.learn(LEARNING_S, machine=machine, interval_s=INTERVAL_S)
            node.port.device.run(LEARNING_S + INTERVAL_S)  # type: ignore[attr-defined]
        running = scenario | {"seed": seed + len(MACHINES), "speed": SPEED}
        ports[name] = f"{port}?{urlencode(running)}"
    log.info("The pump's bearing starts to fail in ten seconds. Ctrl-C ends the demo.")
    watch(ports, GatewayOptions(folder / "history.db", web=address, name="demo"), count=count)
