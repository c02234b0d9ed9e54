"""Work spread over threads, with the results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Item = TypeVar("Item")
Result = TypeVar("Result")
# `in_order`, or its equal on a cluster.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `Executor.map`, but only a few items ahead, so that memory stays flat."""
    with ThreadPoolExecutor(CORES) as threads:
        yield from results_in_order(lambda item: threads.submit(work, item), items, lambda: CORES)


def results_in_order(
    submit: Callable[[Item], Any], items: Iterable[Item], ahead: Callable[[], int]
) -> Iterator[Any]:
    """`submit` returns a future. At most `ahead()` of them wait beyond the one that is due."""
    waiting: deque[Any] = deque()
    for item in items:
        waiting.append(submit(item))
        if len(waiting) > ahead():
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
