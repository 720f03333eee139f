"""Waiting for work that cannot report on itself."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from petseg.base.progress import Progress, no_progress

Result = TypeVar("Result")
_POLL_S = 0.05


def cancellable(work: Callable[[], Result], progress: Progress, step: str) -> Result:
    """Run work in a thread while `progress` is polled. If cancelled it is abandoned, so it must only compute."""
    if progress is no_progress:
        return work()
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    progress(0, step)
    while not wait([future], _POLL_S).done:
        progress(0, step)
    return future.result()
