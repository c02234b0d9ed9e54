"""Work spread over threads, with the results in order."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

CORES = os.process_cpu_count() or 1

# `in_order`, or its equal on a cluster.
type Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def in_order[Item, Done](work: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """Only a few items ahead, so that memory stays flat."""
    with ThreadPoolExecutor(CORES) as threads:
        yield from threads.map(work, items, buffersize=CORES)
