"""Updates of the shipped image, through the real loader. The C tests cut at every operation."""

import gzip
import struct
from contextlib import suppress
from pathlib import Path

import pytest

from rotorwatch import flash
from rotorwatch.hil_tests.lines import FusedLine, PowerLost
from rotorwatch.node import Node, updating
from rotorwatch.node.images import HEAD_BYTES, read_image
from rotorwatch.node.updating import UpdateError
from support.stm32_image import needs_image, sensor_model

pytestmark = needs_image

STORED = Path(__file__).parents[1] / "stored"
LOADER_BYTES, VECTORS = 16 * 1024, 512  # the image's vector table is that far into it
SLOT = 0x0800_0000 + LOADER_BYTES
UNDEFINED, SLEEP, LOOP_BACK = 0xDE00, 0xBF30, 0xE7FD


def successor():
    return read_image().with_code(read_image().code + b"next")


def with_vector(number, *halfwords):
    """The shipped image, with other code for one of its handlers."""
    image = read_image()
    code = bytearray(image.code)
    struct.pack_into("<I", code, VECTORS - HEAD_BYTES + 4 * number, SLOT + len(image.data) + 1)
    return image.with_code(bytes(code) + struct.pack("<2H", *halfwords))


def holdings(node):
    status = node.status()
    alarms = [event.number for event in node.events() if event.kind == "alarm"][:1]
    tables = [node.table(kind).data for kind in ("classifier", "baseline")]
    return tables, status.settings, status.alarm_latched, alarms, node.port.device.panel().alarm_pin


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A chip whose first release raised an alarm, once it has this release; and what it held."""
    chip = tmp_path_factory.mktemp("chip") / "node.flash"
    chip.write_bytes(gzip.decompress((STORED / "chip-learning-1.gz").read_bytes()))
    with Node(f"emu://{chip}") as node:
        assert node.identity.firmware_version == "0.1.0"
        node.cancel_learning()
        node.push_table("classifier", (STORED / "table-1.bin").read_bytes())
        held = holdings(node)
        assert (held[2], len(held[3]), held[4]) == (True, 1, True)
    assert flash(f"emu://{chip}").route == "rom"
    return chip.read_bytes(), held


@pytest.fixture
def chip(released, tmp_path):
    (tmp_path / "node.flash").write_bytes(released[0])
    return tmp_path / "node.flash"


@pytest.mark.long
def test_a_released_node_goes_through_the_rom_once_and_then_over_its_link(released, chip):
    new, own = successor(), chip.with_name("own.bin")
    own.write_bytes(new.loader + new.data)
    assert flash(f"emu://{chip}", image=own).route == "link"
    assert chip.read_bytes().startswith(own.read_bytes())
    with Node(f"emu://{chip}") as node:
        assert holdings(node) == released[1]


@pytest.mark.parametrize(
    ("handler", "code", "outcome"),
    [
        (1, (UNDEFINED, UNDEFINED), "crashed"),
        pytest.param(1, (SLEEP, LOOP_BACK), "hung", marks=pytest.mark.long),
        pytest.param(15, (UNDEFINED, UNDEFINED), "crashed", marks=pytest.mark.long),
        pytest.param(15, (SLEEP, LOOP_BACK), "hung", marks=pytest.mark.long),
    ],
    ids=["crashes at once", "hangs at once", "crashes in its tick", "hangs in its tick"],
)
def test_an_image_that_hangs_or_crashes_is_rolled_back(released, chip, handler, code, outcome):
    with Node(f"emu://{chip}") as node:
        with pytest.raises(UpdateError, match=f"{outcome}, so the old one is back"):
            updating.update(node, with_vector(handler, *code))
        assert holdings(node) == released[1]
    assert chip.read_bytes()[: 128 * 1024] == released[0][: 128 * 1024]


@pytest.mark.long
def test_an_image_that_runs_but_is_never_reached_is_rolled_back(released, chip):
    image = read_image()
    new = successor()
    with Node(f"emu://{chip}") as node:
        updating.send_image(node, new)
        updating.start_trial(node, new)
        node.port.device.run(9 + 115)
        assert node.firmware().trial_left_s > 0
        node.port.device.run(15)
        firmware = node.firmware()
        assert (firmware.digest, firmware.last_outcome) == (f"{image.digest:08x}", "unconfirmed")
        assert holdings(node) == released[1]


@pytest.mark.long
def test_the_watch_output_is_low_whenever_an_update_lets_go_of_the_alarm_output(chip):
    new = successor()
    with Node(f"emu://{chip}") as node:
        device, outputs = node.port.device, []
        node.learn(10, interval_s=1)
        while not node.status().watching:
            device.run(2)
        updating.send_image(node, new)
        updating.start_trial(node, new)
        while not outputs or outputs[-1] != (True, True) or (False, False) not in outputs:
            device.run(0.02)
            panel = device.panel()
            outputs.append((panel.alarm_pin, panel.watch_pin))
            assert len(outputs) < 1000
        assert (False, True) not in outputs


@pytest.mark.long
def test_a_transfer_loses_no_sample_after_its_first_erase(chip):
    with Node(f"emu://{chip}") as node:
        node.push(sensor_model())
        node.set(interval_s=1)
        seen = []
        updating.send_image(node, successor(), lambda *_: seen or seen.append(node.status()))
        (before,), after = seen, node.status()
        assert after.counters.overruns == before.counters.overruns
        assert after.next_frame >= before.next_frame + 5


@pytest.mark.long
def test_the_rom_overtakes_an_update_that_is_on_trial(chip):
    new, own = successor(), chip.with_name("own.bin")
    own.write_bytes(new.loader + new.data)
    with Node(f"emu://{chip}") as node:
        updating.send_image(node, new)
        updating.start_trial(node, new)
        assert node.firmware().trial_left_s > 0
    flash(f"emu://{chip}?boot0=1", image=own)
    with Node(f"emu://{chip}") as node:
        assert (node.firmware().digest, node.firmware().trial_left_s) == (f"{new.digest:08x}", 0)


@pytest.mark.long
@pytest.mark.parametrize("rolls_back", [False, True])
def test_a_cut_in_each_step_leaves_the_old_firmware_or_the_new(released, chip, rolls_back):
    old, new = read_image(), with_vector(1, UNDEFINED, UNDEFINED) if rolls_back else successor()
    with Node(f"emu://{chip}") as node:
        updating.send_image(node, new)
    staged = chip.read_bytes()

    def cut_at(operation, tear):
        chip.write_bytes(staged)
        with Node(f"emu://{chip}") as node:
            device = node.port.device
            updating.send_image(node, new)
            device.cut_power_at(operation, tear)
            with FusedLine(node.port, device).attached(node), suppress(PowerLost, UpdateError):
                updating.update(node, new)
            assert device.panel().power_cuts == 1
            node.hello(60)
            assert holdings(node) == released[1]
            return node.firmware().digest

    # An operation is a word or an erase. Some tens of them come before and between the copies.
    backup, copy = len(old.data) // 4, len(new.data) // 4
    installed = backup + copy
    if rolls_back:
        cuts = [*range(installed + 25, installed + 45, 3), installed + 5000, installed + backup]
    else:
        cuts = [5, 12, 13, 5000, *range(backup + 14, backup + 34, 3), backup + 5000, installed + 40]
    digests = {cut_at(cut, tear=2 + cut % 2) for cut in cuts}
    assert digests <= {f"{image.digest:08x}" for image in (old, new)[: 2 - rolls_back]}
