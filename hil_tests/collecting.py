"""Running the suite in this process, and turning pytest's reports into `Check`s."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any, NoReturn

import pytest

from rotorwatch.errors import RotorwatchError
from rotorwatch.hil_tests.bench import Bench
from rotorwatch.hil_tests.results import FAILED, NOT_APPLICABLE, PASSED, Check

SUITE = Path(__file__).parent
GIVEN_BENCH = pytest.StashKey[Bench]()
_NOT_APPLICABLE_PREFIX = "not applicable: "


def not_applicable(reason: str) -> NoReturn:
    """End a check that this bench cannot do."""
    pytest.skip(_NOT_APPLICABLE_PREFIX + reason)


class Collector:
    """A pytest plug-in. `error` is what kept the suite from starting or going on, if anything."""

    def __init__(self, bench: Bench, on_check: Callable[[Check], None] | None) -> None:
        self.checks: list[Check] = []
        self.selected = 0
        self.error: BaseException | None = None
        self._bench = bench
        self._starting_up = ExitStack()
        self._on_check = on_check
        self._phases: list[tuple[pytest.TestReport, pytest.ExceptionInfo[Any] | None]] = []

    def run(self, *arguments: str) -> int:
        """Returns pytest's exit code."""
        alone = ["-c", str(SUITE / "pytest.ini"), "--disable-plugin-autoload"]
        hands_off = ["-p", "no:faulthandler", "-p", "no:logging", "--capture=no"]
        # pytest's own report goes to whatever stands for the output while it starts up.
        with self._starting_up:
            self._starting_up.enter_context(redirect_stdout(StringIO()))
            return pytest.main([str(SUITE), *alone, *hands_off, *arguments], plugins=[self])

    def pytest_sessionstart(self) -> None:
        self._starting_up.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[GIVEN_BENCH] = self._bench

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.error = RotorwatchError(f"the suite cannot be loaded: {report.longreprtext}")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.selected = len(session.items)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.error = excinfo.value

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        self._phases.append((report, call.excinfo))
        if call.when == "teardown":
            self.checks.append(self._conclude(item))
            self._phases = []
            if self._on_check:
                try:
                    self._on_check(self.checks[-1])
                except BaseException as error:  # a closed pipe, say, which is not pytest's matter
                    self.error = error
                    item.session.shouldfail = "the caller has stopped listening"
        return report

    def _conclude(self, item: pytest.Item) -> Check:
        outcome, reason, details = PASSED, None, None
        for report, raised in self._phases:
            if raised is None or outcome == FAILED:
                continue
            said = str(raised.value).strip()
            if report.skipped and said.startswith(_NOT_APPLICABLE_PREFIX):
                outcome, reason = NOT_APPLICABLE, said.removeprefix(_NOT_APPLICABLE_PREFIX)
            else:
                # Its first line. An assertion goes on to explain each of its terms.
                outcome, reason = FAILED, said.partition("\n")[0] or raised.typename
                details = report.longreprtext
        function, _, case = item.name.removeprefix("test_").partition("[")
        return Check(
            group=item.path.stem.removeprefix("test_").replace("_", " "),
            name=function.replace("_", " ") + (f" [{case}" if case else ""),
            outcome=outcome,
            seconds=round(sum(report.duration for report, _ in self._phases), 3),
            reason=reason,
            details=details,
            figures=dict(item.user_properties),
        )
