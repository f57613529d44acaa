"""Where simulations run: in this process, in others on this machine, or on a Dask cluster."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import Any, TypeVar

from training.errors import TrainingError

Task = TypeVar("Task")
Result = TypeVar("Result")

# Results are taken in order, so a worker needs tasks in hand while another's is awaited.
_TASKS_A_WORKER = 3
_CONNECTION_TIMEOUT_S = 15


@dataclass(frozen=True)
class Workers:
    """By default, this process alone."""

    executor: Executor | None = None
    count: Callable[[], int] = lambda: 1
    share_our_files: bool = True

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Generator[Result, None, None]:
        """The results in order, computed a bounded way ahead of the reader."""
        if self.executor is None:
            yield from map(function, tasks)
            return
        running: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                running.append(self.executor.submit(function, task))
                while len(running) >= _TASKS_A_WORKER * self.count():
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


@contextmanager
def open_workers(jobs: int, scheduler: str | None = None) -> Iterator[Workers]:
    """The workers of the Dask scheduler at this address, or else `jobs` local processes."""
    if scheduler or jobs > 1:
        with _cluster(scheduler) if scheduler else _processes(jobs) as workers:
            yield workers
    else:
        yield Workers()


@contextmanager
def _processes(jobs: int) -> Iterator[Workers]:
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), initializer=_end_with_the_parent)
    try:
        yield Workers(pool, lambda: jobs)
    except BrokenExecutor as error:
        raise TrainingError(
            "a simulating process was killed, perhaps for lack of memory. "
            "The same command goes on from here, and a smaller --jobs needs less"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_the_parent() -> None:
    """A pool's process would otherwise wait for ever on a parent that was killed."""

    def watch() -> None:
        parent = parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    from distributed import Client, KilledWorker

    connect: Any = Client  # Most of its methods have no types.
    try:
        client = connect(address, timeout=_CONNECTION_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TrainingError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}", file=sys.stderr)
            client.wait_for_workers(1)
        try:
            yield Workers(
                client.get_executor(pure=False),
                lambda: max(1, len(client.nthreads())),
                share_our_files=False,
            )
        except KilledWorker as error:
            raise TrainingError(
                "one specimen killed several workers in turn, perhaps for lack of memory"
            ) from error
