"""Whatever goes wrong around a command, it ends with one line, and what was there is whole."""

import base64
import json
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from rotorwatch.commands.output import print_table
from rotorwatch.commands.overwriting import check_replaceable
from rotorwatch.errors import InputError
from rotorwatch.files import atomic_path, write_csv
from rotorwatch.gateway.export import table_of
from rotorwatch.gateway.history import COLUMNS
from rotorwatch.plant.results import point_rows

COMMAND = [sys.executable, "-m", "rotorwatch"]
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
LABEL = "défaut-轴承"
HEALTH = "health snapshots --rate 12000 --baseline 10"
WRITERS = [
    "info one.csv --csv OUT.csv",
    "analyze one.csv --report OUT.html",
    f"{HEALTH} -o OUT.rwm",
    "train data -o OUT.rwm",
    "evaluate model.rwm data --csv OUT.csv",
    "diagnose model.rwm one.csv --csv OUT.csv",
    "export model.rwm --force -o OUT.h",
    "node pull sim://node.flash -o OUT.rwm",
    "node capture sim://node.flash -o OUT.csv",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, simulated_data, model_file, cli):
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copy(model_file, folder / "model.rwm")
    shutil.copy(simulated_data / "outer-race" / "0.csv", folder / "one.csv")
    (folder / "data").symlink_to(simulated_data)
    (folder / "snapshots").mkdir()
    noise = np.random.default_rng(0).standard_normal((1_000_000, 2), np.float32)
    np.save(folder / "long.npy", noise)
    for number, snapshot in enumerate(np.split(noise[: 12 * 2048], 12)):
        np.save(folder / "snapshots" / f"{number}.npy", snapshot)
    assert cli("node", "push", f"sim://{folder}/node.flash", model_file).status == 0
    return folder


@pytest.fixture(autouse=True)
def _among_the_inputs(inputs, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(inputs)
    monkeypatch.setenv("ROTORWATCH_SOCKETS", str(tmp_path_factory.mktemp("s")))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def words_of(line, folder):
    return [word.replace("OUT", f"{folder}/old") for word in shlex.split(line)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def only_error(outcome):
    assert outcome.status == 1
    *_, last = outcome.err.splitlines()
    assert last.startswith("error: ")
    return last


@contextmanager
def no_file_beyond(size):
    """Writes then fail part of the way, as on a disk that fills up."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        # Python would keep the cut-off bytecode of a module that is first imported meanwhile.
        with mock.patch("sys.dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def cut_short(text):
    return text[: len(text) // 2]


def with_a_bit_flipped(text):
    document = json.loads(text)
    table = bytearray(base64.b64decode(document["table"]))
    table[len(table) // 2] ^= 1
    return json.dumps(document | {"table": base64.b64encode(table).decode()})


@pytest.mark.parametrize("damage", [cut_short, with_a_bit_flipped])
@pytest.mark.parametrize(
    "line",
    [
        "diagnose OUT.rwm one.csv",
        "evaluate OUT.rwm data",
        "export OUT.rwm -o OUT.h",
        "health snapshots --model OUT.rwm",
        "node push sim://node.flash OUT.rwm",
        "stream sim://node.flash --count 1 --second-opinion OUT.rwm",
    ],
)
def test_a_damaged_model_is_named_and_changes_nothing(cli, inputs, tmp_path, line, damage):
    (tmp_path / "old.rwm").write_text(damage((inputs / "model.rwm").read_text()))
    before = contents(tmp_path), (inputs / "node.flash").read_bytes()
    assert "old.rwm" in only_error(cli(*words_of(line, tmp_path)))
    assert (contents(tmp_path), (inputs / "node.flash").read_bytes()) == before


@pytest.mark.parametrize("line", WRITERS)
def test_a_disk_that_fills_up_leaves_the_old_file_and_no_other(cli, tmp_path, line):
    *words, output = words_of(line, tmp_path)
    (tmp_path / output).write_text("the old one")
    with no_file_beyond(40):
        outcome = cli(*words, output)
    assert f"cannot write {output}" in only_error(outcome)
    assert list(contents(tmp_path).values()) == [b"the old one"]


def test_a_disk_that_fills_up_leaves_an_exported_folder_of_one_model(cli, tmp_path):
    folder = tmp_path / "firmware"
    assert cli("export", "model.rwm", "-o", folder).status == 0
    for header in folder.glob("*.h"):
        header.write_text("of the old model")
    before = contents(folder)
    largest = max(map(len, before.values()))
    with no_file_beyond(largest - 1):
        assert "cannot write" in only_error(cli("export", "model.rwm", "-o", folder, "--force"))
    assert contents(folder) == before


@pytest.mark.parametrize("line", WRITERS[:6] + WRITERS[7:8])
def test_a_missing_output_folder_is_found_before_any_input_is_read(
    cli, tmp_path, monkeypatch, line
):
    monkeypatch.chdir(tmp_path)  # where there are no inputs either
    assert "make the folder nowhere" in only_error(cli(*words_of(line, "nowhere")))
    assert contents(tmp_path) == {}


def test_a_csv_cannot_replace_the_recording_that_it_comes_from(cli, inputs):
    before = (inputs / "one.csv").read_bytes()
    assert "named twice" in only_error(cli("analyze", "one.csv", "--csv", inputs / "one.csv"))
    assert (inputs / "one.csv").read_bytes() == before


@pytest.fixture
def unprivileged(tool):
    """Runs the command as one whom a file's permissions bind, as they do not bind root."""
    prefix = [] if os.geteuid() else [tool("setpriv"), "--bounding-set=-dac_override"]
    return lambda *words: subprocess.run(
        [*prefix, *COMMAND, *words], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("locked", ["", "old.rwm"], ids=["folder", "file"])
def test_a_read_only_output_is_found_before_any_input_is_read(unprivileged, tmp_path, locked):
    (tmp_path / "old.rwm").write_text("the old one")
    (tmp_path / locked).chmod(0o555)
    done = unprivileged("train", "no-data", "-o", tmp_path / "old.rwm")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "cannot write" in line) == (1, True)
    assert list(contents(tmp_path).values()) == [b"the old one"]


def test_a_history_in_a_read_only_folder_can_be_read(cli, unprivileged, tmp_path):
    assert cli("stream", "sim://node.flash", "--count", 1, "--db", tmp_path / "h.db").status == 0
    tmp_path.chmod(0o555)
    done = unprivileged("history", tmp_path / "h.db")
    assert (done.stderr, "started after a reset" in done.stdout) == ("", True)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("diagnose model.rwm long.npy --rate 12000 --unit g --hop 64 --csv OUT.csv", 130),
        ("node replay sim://node.flash long.npy long.npy long.npy --rate 12000 --unit g", 130),
        ("stream sim://node.flash", 0),
    ],
)
def test_ctrl_c_ends_a_command_quietly_and_frees_its_node(cli, tmp_path, line, status):
    (tmp_path / "old.csv").write_text("the old one")
    with subprocess.Popen(
        [*COMMAND, *words_of(line, tmp_path)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        pipesize=4096,  # so that it cannot finish first
    ) as running:
        running.stdout.read(1)
        running.send_signal(signal.SIGINT)
        _, said = running.communicate(timeout=60)
    assert (running.returncode, b"Traceback" in said) == (status, False)
    assert list(contents(tmp_path).values()) == [b"the old one"]
    assert cli("node", "status", "sim://node.flash").status == 0


def test_ctrl_c_while_a_file_is_written_leaves_the_old_one(tmp_path):
    def write_half():
        with atomic_path(tmp_path / "old.csv") as scratch:
            scratch.write_text("half of the n")
            raise KeyboardInterrupt

    (tmp_path / "old.csv").write_text("the old one")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert list(contents(tmp_path).values()) == [b"the old one"]


def run_into(output, *words, **variables):
    return subprocess.run(
        [*COMMAND, *words],
        stdout=output,
        stderr=subprocess.PIPE,
        env=os.environ | variables,
        timeout=60,
        check=False,
    )


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(
    "line",
    [
        "datasets list",  # so little that only the last flush finds out
        "info one.csv",  # through rich
        "diagnose model.rwm long.npy --rate 12000 --unit g",
        "stream sim://node.flash --json",
    ],
)
def test_a_closed_pipe_ends_a_command_without_a_word(closed_pipe, line):
    done = run_into(closed_pipe, *line.split())
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("line", ["analyze one.csv", "info one.csv", "diagnose model.rwm one.csv"])
def test_a_closed_pipe_does_not_cost_the_files(closed_pipe, tmp_path, line):
    words = words_of(f"{line} --report OUT.html --csv OUT.csv", tmp_path)
    done = run_into(closed_pipe, *words, PYTHONUNBUFFERED="1")
    assert {path.name for path in contents(tmp_path)} == {"old.html", "old.csv"}
    assert (done.returncode, b"Error" in done.stderr) == (1, False)


@pytest.mark.parametrize(
    "line",
    [
        f"{HEALTH} -o snapshots/0.npy",
        f"{HEALTH} --csv=one.csv",
        "train data -o data/healthy/0.csv",
        "diagnose model.rwm one.csv --csv model.rwm",
        "analyze long.npy --reference=one.csv --csv ./one.csv",
        "node pull sim://node.flash -o long.npy",
        "node capture sim://node.flash -o long.npy",
        "history --backup one.csv",
    ],
)
def test_no_output_replaces_a_recording_or_an_input(cli, line):
    target = Path(line.replace("=", " ").split()[-1])
    before = target.read_bytes()
    assert "writing would replace it" in only_error(cli(*line.split()))
    assert target.read_bytes() == before


@pytest.mark.parametrize(("label", "runs"), [("healthy", 1), ("1", 2)])
def test_a_labelled_or_refused_recording_that_is_no_input_is_kept(cli, tmp_path, label, runs):
    rows = "".join(f"{n / 1000},{n % 7 / 10},{label}\n" for n in range(200))
    (tmp_path / "run.csv").write_text(text := f"time,x,label\n{rows}" * runs)
    assert "is a recording" in only_error(cli("info", "one.csv", "--csv", tmp_path / "run.csv"))
    assert (tmp_path / "run.csv").read_text() == text


@pytest.mark.parametrize(
    "line",
    [
        *(line.removesuffix(" OUT.csv") for line in WRITERS if "--csv" in line),
        "analyze one.csv --csv",
        f"{HEALTH} --csv",
        "frequencies --rpm 1800 --bearing 6205 --csv",
    ],
)
def test_a_long_table_of_results_is_renewed(cli, tmp_path, line):
    words = [*shlex.split(line), path := tmp_path / "results.csv"]
    assert cli(*words).status == 0
    header, _, rows = path.read_text().partition("\n")
    path.write_text(f"{header}\n{rows * 40}")
    assert cli(*words).status == 0


def test_the_tables_of_a_history_and_a_survey_are_known_as_results(tmp_path):
    for header in (*(table_of(kind, [])[0] for kind in COLUMNS), point_rows([])[0]):
        write_csv(tmp_path / "old.csv", header, [[n % 7] * len(header) for n in range(40)])
        check_replaceable(tmp_path / "old.csv", "--csv", [])
        write_csv(tmp_path / "old.csv", header[2:], [[n % 7] * len(header[2:]) for n in range(40)])
        with pytest.raises(InputError, match="is a recording"):
            check_replaceable(tmp_path / "old.csv", "--csv", [])


def test_a_snapshot_with_words_in_it_is_kept_and_results_beside_it_are_renewed(cli, tmp_path):
    for number, row in enumerate(np.random.default_rng(0).standard_normal((40, 2048)).round(3)):
        (tmp_path / f"{number}.csv").write_text("x,remark\n" + "".join(f"{x},ok\n" for x in row))
    health = ["health", tmp_path, "--rate", 12000, "--baseline", 10]
    assert "is a recording" in only_error(cli(*health, "--csv", tmp_path / "3.csv"))
    outputs = ["--csv", tmp_path / "run.csv", "-o", tmp_path / "run.rwm"]
    for more in ([], ["--add", "--model", tmp_path / "run.rwm"]):
        assert cli(*health, *outputs, *more).status == 0


def test_results_that_go_to_a_full_disk_are_an_error():
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        done = run_into(full, "datasets", "list")
    assert done.returncode == 1
    assert done.stderr.startswith(b"error: standard output: No space left")
    assert done.stderr.count(b"\n") == 1


def test_labels_beyond_ascii_are_escaped_on_an_ascii_terminal_and_whole_in_files(
    simulated_data, tmp_path
):
    for name, label in (("healthy", "healthy"), ("outer-race", LABEL)):
        shutil.copytree(simulated_data / name, tmp_path / "data" / label)
    for line in (
        f"train {tmp_path}/data -o OUT.rwm --csv OUT.csv",
        "diagnose OUT.rwm one.csv --csv OUT.csv",
    ):
        done = run_into(subprocess.PIPE, *words_of(line, tmp_path), **ASCII_LOCALE)
        assert done.returncode == 0, done.stderr
        assert rb"d\xe9faut-\u8f74\u627f" in done.stdout
        assert LABEL in (tmp_path / "old.csv").read_text("utf-8")


def test_a_machine_may_have_such_a_name_in_an_ascii_locale(cli, tmp_path):
    name = LABEL.encode().decode("ascii", "surrogateescape")  # as Python then reads an argument
    database = tmp_path / "plant.db"
    assert cli("stream", f"{name}=sim://node.flash", "--count", 1, "--db", database).status == 0
    rows = cli("history", database, "--machine", name, "--json").json_lines()
    assert {row["machine"] for row in rows} == {LABEL}


def test_columns_line_up_past_wide_characters(capsys):
    print_table(["label", "n"], [["轴承", "1"], ["ball", "20"]], "<>")
    assert capsys.readouterr().out == "label   n\n轴承    1\nball   20\n"


def test_a_remark_that_many_files_draw_is_counted_after_the_first_few(cli, inputs, tmp_path):
    lines = (inputs / "one.csv").read_text().splitlines()[:1100]
    for number in range(10):
        (tmp_path / f"{number}.csv").write_text("\n".join([*lines, "End of the recording", ""]))
    *named, counted = cli("diagnose", "model.rwm", *tmp_path.iterdir()).err.splitlines()
    assert len(named) == 3
    assert counted == f"7 more file(s): {named[0].partition(': ')[2]}"


def test_a_damaged_snapshot_and_an_indented_json_recording_are_not_replaced(cli, tmp_path):
    (folder := tmp_path / "run").mkdir()
    for number in range(12):
        np.savetxt(folder / f"s{number}.csv", np.random.default_rng(number).normal(size=600))
    (folder / "s12.csv").write_text("0.1\n0.2\n0.")
    sensors, values = [{"name": "x", "units": "g"}], [[n % 7 / 10] for n in range(99)]
    logged = {"payload": {"interval_ms": 1, "sensors": sensors, "values": values}}
    (tmp_path / "logged.json").write_text(json.dumps(logged, indent=2))
    for path in (folder / "s12.csv", tmp_path / "logged.json"):
        before = path.read_bytes()
        refused = cli("health", folder, "--rate", 1000, "--baseline", 10, "-o", path)
        assert ("is a recording" in refused.err, path.read_bytes()) == (True, before)


@pytest.mark.parametrize("line", [line for line in WRITERS if "--report" not in line][:5])
@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_a_result_is_renewed_whatever_its_name(cli, tmp_path, line, suffix):
    words = [*shlex.split(line)[:-1], tmp_path / f"old{suffix}"]
    assert [cli(*words).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["old.json", "old.txt"])
def test_printed_json_is_replaced_and_no_other_json(cli, tmp_path, name):
    path = tmp_path / name
    values = np.random.default_rng(0).normal(size=99).tolist()
    logged = {"payload": {"interval_ms": 1, "sensors": [{"name": "x"}], "values": values}}
    others = json.dumps(logged) + "\n", json.dumps(logged, indent=1), json.dumps({"x": values})
    for text in others:
        path.write_text(text)
        assert "is a recording" in only_error(cli(*HEALTH.split(), "-o", path))
    path.write_text(cli(*HEALTH.split(), "--json").out)
    assert cli(*HEALTH.split(), "-o", path).status == 0
