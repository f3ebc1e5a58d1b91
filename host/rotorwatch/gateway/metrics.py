"""The gateway's figures for Prometheus."""

from collections.abc import Iterator, Mapping

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rotorwatch.bindings.health import ZONES, Health
from rotorwatch.bindings.severity import SEVERITIES
from rotorwatch.gateway.assemblies import Assembly, assemblies_of
from rotorwatch.gateway.machines import MachineState
from rotorwatch.gateway.view import GatewayView
from rotorwatch.states import UNMEASURED, WORST_FIRST

_HEALTH_GAUGES = {
    "ikl": ("index", "Divergence from the baseline, in nats."),
    "ikl_limit": ("index_limit", "The index above which there is a warning."),
    "rms": ("rms", "Of the worst channel, in the sensor's unit."),
    "rms_limit": ("rms_limit", "The RMS above which there is harm."),
    "velocity_mm_s": ("velocity_mm_per_second", "RMS velocity."),
    "velocity_limit_mm_s": ("velocity_limit_mm_per_second", "Above it there is harm."),
}
_PARTS = ("history", "mqtt", "on-alarm", "notify", "plant", "settings", "store")
_COUNTERS = {
    "results": ("results", "Received."),
    "missed": ("missed", "Made and never received."),
    "alarms": ("alarms", "Alarms told, escalations included."),
    "escalations": ("escalations", "Alarms that said that a machine had got worse."),
    "losses": ("watches_lost", "Times that the watch was lost."),
}


class GatewayCollector(Collector):
    """A machine that is offline has no measurements, rather than its last ones."""

    def __init__(self, gateway: GatewayView) -> None:
        self._gateway = gateway

    def collect(self) -> Iterator[Metric]:
        machines = self._gateway.machines()
        yield _gauge("online", "1 if the node reports.", {m.name: m.online for m in machines})
        latched = {machine.name: machine.alarm_latched for machine in machines}
        yield _gauge("alarm_latched", "1 until an alarm is acknowledged.", latched)
        yield _states(machines)
        graded = {m.name: SEVERITIES.index(m.severity) for m in machines if m.severity}
        yield _gauge("severity", "0 normal, 1 warning, 2 alarm, 3 danger.", graded)
        for state in UNMEASURED:
            found = {m.name: m.unmeasured == state for m in machines if m.online}
            yield _gauge(state.replace("-", "_"), "1 or 0, even while an alarm is latched.", found)
        healths = {m.name: health for m in machines if (health := m.health)}
        zones = {m: ZONES.index(h.zone) + 1 for m, h in healths.items() if h.zone}
        yield _gauge("zone", "The velocity's ISO zone: 1 to 4 for A to D.", zones)
        yield from _indicators(healths)
        watched = {machine.name: machine.watched for machine in machines}
        yield _gauge("watched", "1 if a fault would raise an alarm now.", watched)
        lost = {machine.name: bool(machine.watch_lost) for machine in machines}
        yield _gauge("watch_lost", "1 from a loss of the watch until it is back.", lost)
        seen = {m.name: m.episode.status != "unacknowledged" for m in machines if m.episode}
        yield _gauge("acknowledged", "For a faulty machine, 1 once someone has seen to it.", seen)
        for field, (name, meaning) in _HEALTH_GAUGES.items():
            yield _gauge(name, meaning, {m: getattr(h, field) for m, h in healths.items()})
        heard = {m.name: m.heard.timestamp() for m in machines if m.heard}
        yield _gauge("last_result_timestamp_seconds", "When the latest result was made.", heard)
        for field, (name, meaning) in _COUNTERS.items():
            counter = CounterMetricFamily(f"rotorwatch_{name}", meaning, labels=["machine"])
            for machine in machines:
                counter.add_metric([machine.name], getattr(machine, field))
            yield counter
        yield from _assemblies(assemblies_of(m for m in machines if m.part_of))
        standing = {part.split()[0] for part in self._gateway.problems.standing()}
        failing = {part: part in standing for part in _PARTS}
        yield _gauge("gateway_problem", "1 while this part fails.", failing, label="part")
        waiting = self._gateway.undelivered()
        yield _gauge("gateway_undelivered", "Messages that wait.", waiting, label="part")
        yield GaugeMetricFamily(
            "rotorwatch_gateway_tick_timestamp_seconds",
            "When the gateway's loop last ran.",
            self._gateway.ticked,
        )


def _gauge(
    name: str, meaning: str, values: Mapping[str, float | None], label: str = "machine"
) -> Metric:
    gauge = GaugeMetricFamily(f"rotorwatch_{name}", meaning, labels=[label])
    for key, value in values.items():
        if value is not None:
            gauge.add_metric([key], value)
    return gauge


def _indicators(healths: Mapping[str, Health]) -> list[Metric]:
    """One limit of the three, since these are most of a large plant's series."""

    def family(name: str, meaning: str) -> GaugeMetricFamily:
        labels = ["machine", "indicator"]
        return GaugeMetricFamily(f"rotorwatch_indicator_{name}", meaning, labels=labels)

    values = family("db", "On its worst channel.")
    limits = family("limit_db", "Its alarm limit.")
    severities = family("severity", "The highest limit that it passes now, from 0 to 3.")
    for machine, health in healths.items():
        for reading in health.indicators:
            values.add_metric([machine, reading.name], reading.db)
            severities.add_metric([machine, reading.name], SEVERITIES.index(reading.severity))
            if (limit_db := reading.limits_db[1]) is not None:
                limits.add_metric([machine, reading.name], limit_db)
    return [values, limits, severities]


def _assemblies(assemblies: list[Assembly]) -> Iterator[Metric]:
    graded = {a.name: SEVERITIES.index(word) for a in assemblies if (word := a.result.severity)}
    yield _gauge("machine_severity", "That of its worst point.", graded, label="part_of")
    watched = {each.name: each.watched for each in assemblies}
    yield _gauge("machine_watched", "1 if all its points are.", watched, label="part_of")
    labels = ["part_of", "machine", "fault", "component"]
    points = GaugeMetricFamily("rotorwatch_machine_point", "Always 1.", labels=labels[:2])
    faults = GaugeMetricFamily(
        "rotorwatch_machine_fault",
        "Its severity, at the point where it is strongest.",
        labels=labels,
    )
    for each in assemblies:
        for point in each.points:
            points.add_metric([each.name, point.name], 1)
        for heard in each.result.faults:
            named = [each.name, heard.point, heard.fault, heard.component or ""]
            faults.add_metric(named, SEVERITIES.index(heard.severity))
    yield from (points, faults)


def _states(machines: list[MachineState]) -> Metric:
    gauge = GaugeMetricFamily(
        "rotorwatch_state", "1 for the machine's present state.", labels=["machine", "state"]
    )
    for machine in machines:
        present = machine.state
        for state in WORST_FIRST:
            gauge.add_metric([machine.name, state], state == present)
    return gauge
