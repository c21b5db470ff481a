"""How everything is timed."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def best_of_three[T](work: Callable[[], T], before: Callable[[], object] = lambda: None) -> tuple[float, T]:
    times = []
    for _ in range(3):
        before()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_own_process[T](work: Callable[..., T], *arguments: object) -> T:
    """The threads of one library keep spinning after its work, and would slow the next."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
