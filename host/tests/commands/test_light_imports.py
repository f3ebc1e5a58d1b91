"""`--help` and the commands that compute nothing start without SciPy and scikit-learn."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rotorwatch.commands import COMMANDS

STORED = Path(__file__).parents[1] / "stored"
HEAVY = {"scipy", "sklearn"}


def packages_imported(*words, cwd=None):
    command = [sys.executable, "-X", "importtime", "-m", "rotorwatch", *words]
    run = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-500:]
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in run.stderr.splitlines()}


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_imports_neither_scipy_nor_sklearn(command):
    assert not HEAVY & packages_imported(*command.split(), "--help")


@pytest.mark.parametrize(
    "command",
    [
        "--version",
        "export model.rwm -o model.bin",
        "history history.db",
        "node status sim://node.flash",
        "node push sim://node.flash model.rwm",
    ],
)
def test_a_command_that_computes_nothing_imports_neither(command, model_file, tmp_path):
    shutil.copy(model_file, tmp_path / "model.rwm")
    (tmp_path / "history.db").write_bytes(gzip.decompress((STORED / "history-1.gz").read_bytes()))
    assert not HEAVY & packages_imported(*command.split(), cwd=tmp_path)


def test_the_imports_of_a_command_that_computes_are_seen(simulated_data, tmp_path):
    words = ["train", simulated_data, "-o", tmp_path / "model.rwm", "--method", "klid"]
    assert packages_imported(*words) >= HEAVY


def test_writing_and_reading_text_leave_an_installed_pandas_alone(tmp_path):
    (tmp_path / "pandas.py").write_text("raise SystemExit('pandas was imported')")
    code = (
        "from rotorwatch import SimulatedMachine, read, write_recording\n"
        "write_recording('a.csv', SimulatedMachine(4000, 2).record(1.0))\n"
        "print(read('a.csv').samples.shape)"
    )
    shape = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert shape.strip() == "(2, 4000)"


def test_a_command_keeps_openblas_to_one_thread(tmp_path, monkeypatch):
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    code = (
        "import atexit, threadpoolctl, rotorwatch.commands\n"
        "pools = threadpoolctl.threadpool_info\n"
        "atexit.register(lambda: print({pool['num_threads'] for pool in pools()}))\n"
        "rotorwatch.commands.main(['frequencies', '--rpm', '1800', '--bearing', '6205'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.splitlines()[-1] == "{1}"
