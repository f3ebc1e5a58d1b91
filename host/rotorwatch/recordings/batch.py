"""Work through many files in order and in bounded memory, here or on a cluster."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import TypeVar

from rotorwatch.errors import InputError, require_extra
from rotorwatch.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Tasks in flight: enough to keep a small cluster busy, few enough to hold their results.
LOOK_AHEAD = 64
_CONNECT_TIMEOUT_S = 10


def map_ordered(
    fn: Callable[[Item], Result],
    items: Iterable[Item],
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Result]:
    """Yield `fn(item)` for each item in order, computed on `executor` if there is one.

    Unlike `Executor.map`, it runs at most LOOK_AHEAD items ahead of its consumer.
    """
    total = len(items) if isinstance(items, Sized) else 0
    results = map(fn, items) if executor is None else _ahead(fn, items, executor)
    for done, result in enumerate(results, 1):
        if progress:
            progress(done, max(done, total))
        yield result


def _ahead(
    fn: Callable[[Item], Result], items: Iterable[Item], executor: Executor
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(fn, item))
            if len(pending) >= LOOK_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def executor_for(scheduler: str | None) -> Iterator[Executor | None]:
    """Give an executor on the Dask scheduler at an address, or None for no address.

    The workers need rotorwatch installed, and the files under the same paths.
    """
    if scheduler is None:
        yield None
        return
    distributed = require_extra("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}); "
            "start one with `dask scheduler`, and pass the address that it prints"
        ) from error
    # Tasks read files, which may change, so Dask must not reuse an earlier result.
    with client, client.get_executor(pure=False) as executor:
        yield executor
