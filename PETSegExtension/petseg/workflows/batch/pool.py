"""Running jobs in worker processes, so that a crash or a kill loses as little as possible.

This module imports no numerical library, so a worker can limit their threads before they load.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

Job = TypeVar("Job")
Answer = TypeVar("Answer")
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "VTK_SMP_MAX_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)
_MOST_WORKERS = 61  # The limit of Windows.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(work: Callable[[Job], Answer], jobs: Iterable[Job], workers: int) -> Iterator[tuple[Job, Answer | None]]:
    """Yield each job with its answer as it ends. The answer is None if the job kills its process."""
    waiting, workers = deque(jobs), min(workers, _MOST_WORKERS)
    while waiting:
        suspects: list[Job] = []
        yield from _until_crash(work, waiting, workers, suspects)
        for job in suspects:  # A crash ends every running job, so each gets a try alone.
            yield next(_until_crash(work, deque([job]), 1, []), (job, None))


def _until_crash(
    work: Callable[[Job], Answer], waiting: deque[Job], workers: int, suspects: list[Job]
) -> Iterator[tuple[Job, Answer]]:
    running: dict[Future[Answer], Job] = {}
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker) as pool:
        try:
            while waiting or running:
                while waiting and len(running) <= workers:  # One spare, so that no worker waits for us.
                    future = pool.submit(work, waiting[0])
                    running[future] = waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    answer = future.result()
                    yield running.pop(future), answer
        except BrokenProcessPool:
            suspects += running.values()


def _start_worker() -> None:
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker at once, with no traceback.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
