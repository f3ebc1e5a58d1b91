"""The gateway: one loop that passes every feed's messages to the history and the sinks."""

import logging
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self, cast

from rotorwatch.errors import InputError, NodeError, RotorwatchError, require_extra
from rotorwatch.files import StrPath
from rotorwatch.gateway.actions import Actions
from rotorwatch.gateway.analyst import Analyst
from rotorwatch.gateway.assemblies import Assembly
from rotorwatch.gateway.broker import Broker
from rotorwatch.gateway.courier import Courier
from rotorwatch.gateway.documents import Document, event_document
from rotorwatch.gateway.feed import Capture, Done, Feed, Loss, Message, Request
from rotorwatch.gateway.feeds import Feeds, make_room
from rotorwatch.gateway.hook import AlarmProgram
from rotorwatch.gateway.machines import MachineState
from rotorwatch.gateway.notify import Recipient, read_recipients
from rotorwatch.gateway.opinion import Waveform, opinion_text
from rotorwatch.gateway.options import GatewayOptions
from rotorwatch.gateway.outbox import Outbox
from rotorwatch.gateway.places import folder_states
from rotorwatch.gateway.points import Point, Ports, plant_file_in, points_of
from rotorwatch.gateway.problems import Problems
from rotorwatch.gateway.recorder import Recorder
from rotorwatch.gateway.sink import CLOSING_GRACE_S, Sink
from rotorwatch.gateway.tracker import Tracker
from rotorwatch.gateway.view import GatewayView
from rotorwatch.node.items import Event, Frame, Snapshot

if TYPE_CHECKING:
    from rotorwatch.gateway.plant_points import PlantFile

log = logging.getLogger(__name__)

TICK_S = 1.0
ACTION_PATIENCE_S = 90.0  # for the longest burst, and its transfer
_OPINION_CHECK_S = 0.05


class Gateway(Actions):
    """Follows points for as long as one thread calls `step`. It is a context manager.

    `ports` may be a plant file, whose edits it then takes up.

    Starting raises if an option is wrong or, unless `options.wait`, if no point can be reached.
    After that it raises for no node, broker, program or disk: see `machines` and `problems`.
    """

    def __init__(self, ports: Ports | StrPath, options: GatewayOptions | None = None) -> None:
        self.options = options or GatewayOptions()
        self.problems = Problems()
        self.web_url: str | None = None
        self.modbus_address: tuple[str, int] | None = None
        self.plant_file = plant_file_in(ports)
        self._plant: PlantFile | None = None
        self._sinks: list[Sink] = []
        self._results: list[tuple[str, Frame | Snapshot]] = []
        self._uncaptured: dict[str, Document] = {}  # alarms that were told, by machine and ID
        self._awaited: dict[str, Future[Document]] = {}
        self._next_tick = 0.0
        self._lock = threading.RLock()  # for all that the loop and an action both change
        self._stepping = threading.Lock()
        self._closed = False
        self._parts = ExitStack()
        try:
            if self.plant_file:
                from rotorwatch.gateway import plant_points

                self._plant = plant_points.PlantFile(self.plant_file)
                self._open(self._plant.points)
                self._parts.callback(self._plant.close)
                self._plant.watch(self._follow, self.problems)
            else:
                self._open(points_of(cast(Ports, ports)))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop following, finish what is owed as far as some seconds allow, and store it all."""
        with self._lock:
            self._closed = True
            self._parts.close()

    def machines(self) -> list[MachineState]:
        """Worst first. Any thread may ask."""
        return self._view.machines()

    def assemblies(self) -> list[Assembly]:
        """The whole machines that the points are part of, worst first."""
        return self._view.assemblies()

    def machine(self, name: str) -> MachineState:
        return self._view.states[name]

    @property
    def states(self) -> Mapping[str, MachineState]:
        """Each point by its name."""
        return self._view.states

    def follow(self, ports: Ports) -> None:
        """Follow these points from now on, and no others. Any thread may ask.

        Those that stay are not disturbed. If it raises, nothing has changed.
        """
        if self._plant:
            raise InputError(f"this gateway follows {self._plant.path}: edit that file")
        self._follow(points_of(ports))

    def _follow(self, points: dict[str, Point]) -> None:
        make_room(points)
        with self._changing():
            self._tracker.follow(points, keep_alarms=bool(self._plant))
            self._feeds.follow(points)

    def step(self) -> list[tuple[str, Frame | Snapshot]]:
        """Work for a second at most, and return the results that came, each with its machine."""
        with self._stepping:
            self._work(0 if self._results else TICK_S)
            results, self._results = self._results, []
        return [(name, result) for name, result in results if name in self._view.states]

    def __iter__(self) -> Iterator[tuple[str, Frame | Snapshot]]:
        while True:
            yield from self.step()

    # ---- Starting and stopping ----

    def _open(self, points: dict[str, Point]) -> None:
        options, parts = self.options, self._parts
        make_room(points)
        model = None
        if options.second_opinion is not None:
            from rotorwatch.models import load_model

            model = load_model(options.second_opinion).require("classifier")
        program = None if options.on_alarm is None else AlarmProgram(options.on_alarm)
        broker = None if options.mqtt is None else Broker.from_url(options.mqtt)
        recipients = [] if options.notify is None else read_recipients(options.notify)
        known_by = list(points.values())
        if self._plant:  # folders come and go, and two plants may well have the same names
            path = str(self._plant.path.resolve())
            known_by = [Point(path, path), *(Point(p.port, p.port) for p in known_by if not p.feed)]
        self._recorder = recorder = Recorder(options, self.problems, known_by)
        self.history = parts.enter_context(closing(recorder)).history
        self._outbox = Outbox(recorder)
        modbus = None if options.modbus is None else self.problems
        self._tracker = Tracker(recorder, self._announce, self._outbox.rename, modbus)
        self._tracker.follow(points, keep_alarms=bool(self._plant))
        self._view = GatewayView(
            options.name or recorder.name or socket.gethostname(),
            self._tracker.states,
            self.history,
            self.problems,
            self._outbox.undelivered,
        )
        self._open_servers()
        # Its own, so that neither it nor a survey takes the other's news.
        if recorder.path:
            kept = folder_states(recorder.path)
        else:
            kept = Path(parts.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        self._feeds = Feeds(self._tracker, options.baud, model, self.problems, kept)
        parts.callback(self._feeds.close)
        self._feeds.follow(points)
        # Before the sinks, so that a start that fails has told nobody anything.
        first_messages = self._feeds.first_messages(allow_none=options.wait)
        self._open_sinks(program, broker, recipients)
        self._analyst = Analyst(model)
        parts.callback(self._wind_down)
        self._feeds.go_on()
        for feed, message in first_messages:
            self._take(feed, message)
        if self.web_url:
            log.info("The live page is at %s", self.web_url)

    def _open_servers(self) -> None:
        options = self.options
        if options.web is not None:
            for module in ("starlette", "uvicorn", "prometheus_client"):
                require_extra(module, "web")
            from rotorwatch.gateway.web import WebServer

            server = WebServer(self._view, self, options)
            self.web_url = self._parts.enter_context(closing(server)).url
        if options.modbus is not None:
            require_extra("pymodbus", "modbus")
            from rotorwatch.gateway.modbus import ModbusServer

            modbus = ModbusServer(self._view, options.modbus)
            self.modbus_address = self._parts.enter_context(closing(modbus)).address

    def _open_sinks(
        self, program: AlarmProgram | None, broker: Broker | None, recipients: list[Recipient]
    ) -> None:
        outbox, problems = self._outbox, self.problems
        self._parts.callback(self._close_sinks)
        if program:
            (tray,) = outbox.trays("on-alarm", [str(self.options.on_alarm)])
            self._sinks.append(Courier("on-alarm", tray, problems, program.run, program.kill))
        trays = outbox.trays("notify", [recipient.url for recipient in recipients])
        for number, (recipient, tray) in enumerate(zip(recipients, trays, strict=True), 1):
            deliver = partial(recipient.deliver, self._view.name)
            self._sinks.append(Courier(f"notify {number}", tray, problems, deliver))
        if broker:
            from rotorwatch.gateway.mqtt import Publisher

            place = (broker.host, broker.port, broker.prefix, self.options.name)
            (tray,) = outbox.trays("mqtt", [repr(place)])
            self._sinks.append(Publisher(broker, self.options, self._view, self._recorder, tray))

    def _close_sinks(self) -> None:
        """They share one period of grace, however many of them hang."""
        deadline = time.monotonic() + CLOSING_GRACE_S
        with ExitStack() as sinks:
            for sink in self._sinks:
                sinks.callback(sink.close, deadline)

    def _wind_down(self) -> None:
        self._feeds.close()
        self._analyst.wait(CLOSING_GRACE_S)
        self._collect_opinions()
        self._analyst.close()
        self._tracker.stop()
        self._deliver()

    # ---- The loop ----

    def _work(self, patience_s: float) -> None:
        wait_s = _OPINION_CHECK_S if self._analyst.busy else self._next_tick - time.monotonic()
        received = self._feeds.receive(min(wait_s, patience_s))
        with self._lock:
            if self._closed:
                return
            if received:
                self._take(*received)
            self._collect_opinions()
            if time.monotonic() >= self._next_tick:
                for name in self._feeds.stuck():
                    self._tracker.take_loss(name, Loss(NodeError("its folder does not answer")))
                self._tracker.tick()
                self._outbox.tick()
                self._view.ticked, self._view.beat = time.time(), time.monotonic()
                self._next_tick = self._view.beat + TICK_S
                self._deliver()

    def _take(self, feed: Feed, message: Message) -> None:
        name = feed.point.name
        if feed.halt.is_set():  # no cursor has passed what it says, so nothing is lost
            if isinstance(message, Done):
                message.request.future.set_exception(NodeError(f"{name} is no longer followed"))
        elif isinstance(message, Loss):
            self._tracker.take_loss(name, message)
        elif isinstance(message, Capture):
            told = self._as_told(event_document(name, message.alarm))
            self._analyst.submit(told, message.outcome)
        elif isinstance(message, Done):
            outcome = message.request.then(message.outcome)
            self._deliver()
            message.request.future.set_result(outcome)
        else:
            before = self.machine(name).alarm
            self._tracker.take_report(name, message)
            alarm = self.machine(name).alarm
            if message.first and alarm and alarm is before and not alarm.get("second_opinion"):
                self._pull_waveform(
                    alarm | {"machine": name}
                )  # a crash has come between the alarm and its opinion
            self._results += [(name, i) for i in message.items if not isinstance(i, Event)]
            if self._recorder.is_filling:
                self._recorder.flush()

    def _announce(self, event: Document) -> None:
        kind, name = event["kind"], event["machine"]
        self._outbox.post(kind, event)
        if kind == "alarm" and "number" in event:
            self._uncaptured[f"{name} {event['id']}"] = event
        elif kind == "alarm":  # the gateway's own, for which no feed pulls a waveform unasked
            self._pull_waveform(event)
        for sink in self._sinks:
            sink.event(event)
        self._next_tick = 0.0

    def _pull_waveform(self, alarm: Document) -> None:
        capture = partial(_waveform_or_reason, alarm)
        self._feeds.ask(alarm["machine"], Request(capture, partial(self._analyst.submit, alarm)))

    def _as_told(self, alarm: Document) -> Document:
        """With its place in its episode, or else marked as one that called nobody."""
        told = self._uncaptured.pop(f"{alarm['machine']} {alarm['id']}", None)
        return told or alarm | {"untold": True}

    def _collect_opinions(self) -> None:
        for event, opinion in self._analyst.finished():
            log.info("%s: second opinion: %s", event["machine"], opinion_text(opinion.document))
            self._recorder.add_opinion(event["id"], opinion)
            self._tracker.take_opinion(event)
            if event["kind"] == "alarm" and not event.get("untold"):
                self._outbox.add_opinion(event)
            self._next_tick = 0.0
            if awaited := self._awaited.pop(event["id"], None):
                self._deliver()
                awaited.set_result(event)

    def _deliver(self) -> None:
        # First, so that whatever a sink sends is already in the history.
        self._recorder.flush()
        machines = list(self._view.states.values())
        for sink in self._sinks:
            sink.tick(machines)

    # ---- For the actions ----

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise NodeError("the gateway has been stopped")
            yield
            self._deliver()

    def _ask(self, name: str, request: Request) -> Any:
        with self._changing():
            self._reachable(name)
            self._feeds.ask(name, request)
        return self._outcome(request.future)

    def _analyse(self, event: Document, waveform: Waveform) -> Future[Document]:
        self._analyst.submit(event, waveform)
        return self._awaited.setdefault(event["id"], Future())

    def _outcome(self, future: Future[Any]) -> Any:
        """Does the loop's work while nobody else does, as when the loop's own thread is asking."""
        deadline = time.monotonic() + ACTION_PATIENCE_S
        while not wait([future], _OPINION_CHECK_S).done:
            if self._closed or time.monotonic() > deadline:
                dropped = future.cancel()
                raise NodeError(
                    "the node did not get to it in time"
                    + ("" if dropped else ", and may yet do it")
                )
            if self._stepping.acquire(blocking=False):
                try:
                    self._work(0)
                finally:
                    self._stepping.release()
        return future.result()


def _waveform_or_reason(alarm: Document, feed: Feed) -> Waveform | str:
    try:
        return feed.waveform_of(alarm)
    except (RotorwatchError, OSError) as error:
        return f"no waveform could be taken: {error}"
