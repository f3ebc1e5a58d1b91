import io
import json
import os
import shutil
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from rotorwatch.commands import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def recordings():
    """The folder of real recordings."""
    folder = os.environ.get("ROTORWATCH_DATA")
    if not folder:
        pytest.skip("needs the real recordings: set ROTORWATCH_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def tool():
    """tool("name") is the path of an outside program."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name} on the PATH")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def json_lines(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def json(self):
        (only,) = self.json_lines()
        return only


@pytest.fixture(scope="session")
def cli():
    """cli("info", path, "--json") runs the command in this process."""

    def run(*words):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        code = ended.value.code
        if isinstance(code, str):
            return Outcome(1, out.getvalue(), f"{err.getvalue()}{code}\n")
        return Outcome(code or 0, out.getvalue(), err.getvalue())

    return run
