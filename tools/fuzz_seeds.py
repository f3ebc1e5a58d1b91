"""Inputs from which the fuzzers start, made by the product itself."""

import re
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from rotorwatch.bindings.fields import encode_field
from rotorwatch.bindings.link import encode_frame
from rotorwatch.bindings.monitor import MIN_LEARNING
from rotorwatch.bindings.native import lib, pack
from rotorwatch.bindings.protocol import BENCH, HEAD, LEARN, OBJECT, REPLAY, REQUEST, SAMPLES, TAG
from rotorwatch.diagnosis.methods import METHODS
from rotorwatch.diagnosis.recipe import TrainOptions
from rotorwatch.diagnosis.training import train
from rotorwatch.health import assess_health
from rotorwatch.models import Model, signal_fields
from rotorwatch.models.export.band_limit import with_band_limit
from rotorwatch.models.model import build_model
from rotorwatch.node import Node
from rotorwatch.node.images import sealed
from rotorwatch.node.status import Settings
from rotorwatch.node.transfers import word
from rotorwatch.physics import Machine, machine_from
from rotorwatch.physics.compiled import train_bytes
from rotorwatch.physics.train import Bearing, Shaft
from rotorwatch.recordings import write_recording
from rotorwatch.simulation import SimulatedMachine

SOURCES = Path(__file__).parents[1] / "edge_c" / "tests" / "fuzz"
PUMP = machine_from(rpm=1800, bearing="6205")
RATE_HZ = 2000  # low, so that a few samples hold enough turns of the shaft for the envelope
SLOW_RATE_HZ = 256  # at which one block of the node's fuzzer is a snapshot
_FRAMES = 12
_NODE_TABLE_BYTES = 17_000  # just over half of one of that fuzzer's sectors


def _steps_of(target: str) -> dict[str, int]:
    names = re.findall(r"^    STEP_(\w+),", (SOURCES / f"fuzz_{target}.c").read_text(), re.M)
    return {name: number for number, name in enumerate(names)}


Step = _steps_of("node")

FAN = Machine(
    rpm=900,
    rpm_range=(600, 1200),
    shafts=(
        Shaft("motor", (Bearing("Lüfterseite 軸受 \U0001f300", PUMP.orders),)),
        Shaft("fan", (Bearing(orders=PUMP.orders),), blades=6, driven_by="motor", gear=(46, 23)),
    ),
)


@cache
def _classifier(options: TrainOptions, channels: int = 1, machine: Machine | None = None) -> Model:
    with TemporaryDirectory() as folder:
        for condition in ("healthy", "outer-race"):
            Path(folder, condition).mkdir()
            for seed in (1, 2):
                source = SimulatedMachine(RATE_HZ, channels, condition=condition, seed=seed)
                recording = source.record(_FRAMES * (options.frame or 0) / RATE_HZ)
                write_recording(Path(folder, condition, f"{seed}.csv"), recording)
        return train(folder, machine=machine, options=options).model


@cache
def _baseline(rate_hz: int, channels: int, machine: Machine | None = None) -> Model:
    source = SimulatedMachine(rate_hz, channels)
    snapshots = [source.record(2.0) for _ in range(MIN_LEARNING + 1)]
    model = assess_health(snapshots, MIN_LEARNING, machine=machine).model
    assert model is not None
    return model


def _classifiers(methods: tuple[str, ...]) -> Iterator[Model]:
    for method in methods:
        yield _classifier(TrainOptions(method, frame=256))
        yield _classifier(TrainOptions(method, frame=512), 2, PUMP)


def _band_limited() -> Model:
    plain = _classifier(TrainOptions("auto", frame=256))
    signal = replace(plain.signal, band_limit_hz=0.4 * RATE_HZ)
    return with_band_limit(build_model(signal, None, plain.table.sections(), frame_length=256))


def table_seeds() -> Iterator[bytes]:
    papers = [_classifier(TrainOptions("chmm", frame=256, paper=True), 2)]
    baselines = [_baseline(RATE_HZ, 1, PUMP), _baseline(12_000, 3)]
    trains = [_baseline(RATE_HZ, 1, FAN), _classifier(TrainOptions("auto", frame=256), 1, FAN)]
    models = (*_classifiers(METHODS), *papers, *baselines, *trains, _band_limited())
    return (model.table.data for model in models)


def link_seeds() -> Iterator[bytes]:
    for payload in (b"\1", HEAD.pack(REQUEST.HELLO, 0, 1) + word(0), b"x" * 250, bytes(range(256))):
        yield struct.pack("<HB", 300, 6) + encode_frame(payload) * 2


def modbus_seeds() -> Iterator[bytes]:
    def steps(kind: int, *bodies: bytes) -> bytes:
        return b"".join(bytes([kind, len(body)]) + body for body in bodies)

    pdus = ("0400000060", "0300c80002", "0600c805dc", "1000c800020405dc0002", "11", "42010000")
    yield steps(1, *map(bytes.fromhex, pdus))
    poll = pack("rw_poll", boot=2, max_bytes=900, kinds=7, next_event=2, wait=1)
    for kind, body in (
        (REQUEST.STATUS, b""),
        (REQUEST.POLL, poll),
        (REQUEST.LINE, pack("rw_line", baud=9600, address=2)),
        (REQUEST.RESET, pack("rw_reset_request", boot=2)),
        (REQUEST.CAPTURE, pack("rw_capture_request", samples=256, channels=7)),
    ):
        asked = steps(2, HEAD.pack(kind, 0, 1) + body)
        yield asked + steps(3, b"1") + steps(1, bytes.fromhex("420100f7"))


def _step(kind: int, argument: int = 0, body: bytes = b"") -> bytes:
    return struct.pack("<BBH", kind, argument, len(body)) + body + bytes(-len(body) % 4)


def _request(kind: int, body: bytes = b"") -> bytes:
    return _step(Step["REQUEST"], kind, body)


def _vibrate(blocks: int, level: int = 7) -> bytes:
    return _step(Step["VIBRATE"], level << 4 | blocks - 1)


def _read(which: int) -> bytes:
    return _request(REQUEST.READ, pack("rw_read_request", object=which, count=2000))


def _learn(action: int) -> bytes:
    return _request(REQUEST.LEARN, pack("rw_learn_request", action=action, duration_s=10))


def _replay(mode: int, model: Model, train: bytes = b"") -> bytes:
    signal = signal_fields(model.signal)
    begin = pack("rw_replay_begin", mode=mode, learning_snapshots=MIN_LEARNING, signal=signal)
    samples = SimulatedMachine(RATE_HZ).generate(256).tobytes()
    pieces = (_request(REQUEST.REPLAY, word(flag) + samples) for flag in (0, SAMPLES.END_SNAPSHOT))
    opening = _request(REQUEST.REPLAY_BEGIN, begin + encode_field(TAG.TRAIN_SIZE, word(len(train))))
    for start in range(0, len(train), 512):
        opening += _request(REQUEST.REPLAY_TRAIN, train[start : start + 512])
    return opening + b"".join(pieces) + _read(OBJECT.FEATURES)


def _learning_node(baseline: Model) -> tuple[bytes, bytes]:
    """The checkpoint and the used flash of a virtual node that is half way through learning."""
    with TemporaryDirectory() as folder, Node(f"sim://{folder}/node.flash") as node:
        node.push(baseline)
        node.learn(MIN_LEARNING, interval_s=1, machine=PUMP)
        node.port.device.run(MIN_LEARNING / 2)  # type: ignore[attr-defined]
        checkpoint = node.backup().checkpoint
        store = Path(folder, "node.flash").read_bytes()[BENCH.FLASH_HEADER_BYTES :]
    return checkpoint, store[: BENCH.STORE_BYTES].rstrip(b"\xff")


def node_seeds() -> Iterator[bytes]:
    write, plant = Step["OBJECT"], Step["RECORD"]
    poll = _request(REQUEST.POLL, pack("rw_poll", max_bytes=1000, kinds=7, wait=1))
    quick = Settings(16, 1, replace(PUMP, rpm=300)).to_bytes()
    settings = _step(write, OBJECT.SETTINGS, quick)
    baseline = _baseline(SLOW_RATE_HZ, 1)
    watching = settings + _step(write, OBJECT.BASELINE, baseline.table.data)
    checkpoint, store = _learning_node(baseline)
    capture = _request(REQUEST.CAPTURE, pack("rw_capture_request", samples=300, channels=5))
    button = _step(Step["SWITCHES"], 1) + _step(Step["WAIT"], 7)

    yield _request(REQUEST.HELLO, word(1_800_000_000)) + _request(REQUEST.STATUS) + poll
    yield _step(Step["NOISE"], 0, encode_frame(HEAD.pack(REQUEST.STATUS, 0, 9)) * 2)
    yield capture + _vibrate(2) + _read(OBJECT.CAPTURE) + _request(REQUEST.RELEASE)
    yield _step(Step["SWITCHES"], 2) + _step(Step["WAIT"], 12) + poll + _step(Step["SWITCHES"])
    yield settings + _request(REQUEST.RESET, pack("rw_reset_request", boot=1)) + poll
    yield (
        _request(REQUEST.WRITE_BEGIN, pack("rw_write_begin", object=2, size=len(quick)))
        + _request(REQUEST.WRITE, word(0) + quick)
        + _request(REQUEST.WRITE_COMMIT, word(zlib.crc32(quick)))
    )
    yield watching + _vibrate(12, 12) + poll + _request(REQUEST.ACKNOWLEDGE)
    yield watching + _vibrate(12, 12) + _step(Step["POWER_CYCLE"]) + button + poll
    for action in (LEARN.ANEW, LEARN.ADD):
        yield watching + _learn(action) + _vibrate(11) + _learn(LEARN.FINISH) + poll
    yield watching + _learn(LEARN.ANEW) + _read(OBJECT.CHECKPOINT) + _learn(LEARN.CANCEL)
    yield watching + _replay(REPLAY.MONITOR, baseline)
    yield _replay(REPLAY.LEARN, baseline)
    yield _replay(REPLAY.LEARN, baseline, train_bytes(FAN))
    geared = _step(write, OBJECT.SETTINGS, Settings(16, 1, FAN).to_bytes())
    yield geared + _learn(LEARN.ANEW) + _vibrate(11) + _vibrate(12, 12) + settings + poll
    pulsed = _step(write, OBJECT.SETTINGS, Settings(16, 1, PUMP, ppr=1).to_bytes())
    yield watching + pulsed + _vibrate(4) + _learn(LEARN.ANEW) + _vibrate(11) + poll
    for kind in (write, plant):
        yield watching + _step(kind, OBJECT.CHECKPOINT, checkpoint) + _vibrate(8) + poll
    for record in range(OBJECT.CHECKPOINT + 1, OBJECT.CHECKPOINT + 4):
        yield _step(plant, record, pack("rw_event", number=5, kind=4, boot=3)) + poll
    yield _step(Step["FLASH"], 0, store[:_NODE_TABLE_BYTES]) + _vibrate(2) + poll
    refused = _request(REQUEST.WRITE_BEGIN, pack("rw_write_begin", size=_NODE_TABLE_BYTES))
    yield watching + refused + _step(Step["CUT_POWER"], 18) + refused + settings + refused + poll
    for model in _classifiers(("auto", "klid", "chmm")):
        if len(model.table.data) <= _NODE_TABLE_BYTES:
            running = _step(write, OBJECT.CLASSIFIER, model.table.data) + _vibrate(2) + poll
            yield running + _replay(REPLAY.CLASSIFY, model) + _read(OBJECT.CLASSIFIER)


def loader_seeds() -> Iterator[bytes]:
    kinds = _steps_of("loader")

    def step(name: str, argument: int = 0, body: bytes = b"") -> bytes:
        return _step(kinds[name], argument, body)

    image = sealed(bytes(range(256)) * 6, "bench", [0, 3, 0], store_version=2)
    chosen = step("IMAGE", 1, image.data)
    install, confirm = step("SEND", 255) + step("ASK"), step("SNAPSHOT") + step("ASK", 1)
    for end in (confirm, step("WAIT", 200), step("RESET", 4), step("SNAPSHOT", 1) + confirm[4:]):
        yield chosen + install + step("RECORD", 250) * 3 + end
    for operation in range(1, 30, 4):
        yield chosen + step("CUT_POWER", 4 * operation + 3) + install + install + step("RESET", 6)
    for worn in (1, 2, 4):
        yield chosen + step("SEND", 128) + step("WEAR", worn) + step("RECORD", 250) * 3 + install
    begin = step("REQUEST", 0, image.data[:40])
    yield begin + step("REQUEST", 1, word(0) + image.data) + step("REQUEST", 2, word(image.digest))
    for kind, old, new in ((lib.RW_SWAP_STAGED, 0, 1), (lib.RW_SWAP_BACKUP, 1, 0)):
        head = struct.pack("<11I", kind, old, new, 0, 2, 0, 1, 1, 0, 31, 0)
        yield chosen + step("SWAP", 1, head) + confirm + step("FLASH", 90, head)


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "link": link_seeds,
    "loader": loader_seeds,
    "modbus": modbus_seeds,
    "node": node_seeds,
    "table": table_seeds,
}
