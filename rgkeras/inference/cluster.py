"""Work spread over a Dask cluster, with the results in order."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from operator import call
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from rgkeras.console import log, without_warnings
from rgkeras.errors import InputError
from rgkeras.parallel import CORES, Mapper, in_order

if TYPE_CHECKING:
    from distributed import Client

MAX_WORKERS = max(4 * CORES, 16)
_CHUNKS_A_THREAD = 4
_SECONDS_TO_CONNECT = 10


@contextmanager
def mapper(workers: int | None, scheduler: str | None) -> Iterator[Mapper]:
    """This process's threads; or else so many local processes, or a scheduler's workers."""
    if workers is None and scheduler is None:
        yield in_order
        return
    if workers is not None and scheduler is not None:
        raise InputError("--workers starts a cluster and --scheduler joins one; give one of them.")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must lie from 1 to {MAX_WORKERS} here; got {workers}.")
    from distributed import Client, KilledWorker, LocalCluster
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError
    from distributed.utils import silence_logging_cmgr

    with silence_logging_cmgr(logging.CRITICAL), ExitStack() as stack:
        if workers:
            # Whoever reaches a scheduler can run code on its workers, so only we hold its key.
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                security=True,
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                local_directory=stack.enter_context(TemporaryDirectory()),
                memory_limit=None,
                silence_logs=logging.CRITICAL,
            )
            client = Client(stack.enter_context(cluster), set_as_default=False)
        else:
            client = _connect(str(scheduler))
        try:
            yield partial(_on_cluster, stack.enter_context(client))
        except (KilledWorker, CancelledError, ClosedClientError, CommClosedError) as error:
            raise InputError(
                f"The cluster failed ({type(error).__name__}); see its workers' logs, then repeat "
                "this command to resume."
            ) from None


def _connect(address: str) -> Client:
    from distributed import Client, Security
    from distributed.comm import get_address_host_port

    if address.startswith("tls://") and not Security().get_tls_config_for_role("client")["ca_file"]:
        raise InputError(f"{address} needs certificates; set Dask's distributed.comm.tls.")
    try:
        get_address_host_port(address)  # A client that is given a malformed one hangs at exit.
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except OSError, ValueError, RuntimeError, TypeError:
        raise InputError(
            f"No Dask scheduler answers at {address!r}; give one such as tcp://HOST:8786."
        ) from None
    if not client.nthreads():
        log.info(f"Waiting for workers to join {address}.")
    return client


def _on_cluster(client: Client, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    # Sent once, and as a task: the scheduler can make it again whichever workers are lost.
    with without_warnings():  # About its size.
        shared = client.submit(pickle.loads, pickle.dumps(work), pure=False)

    @lru_cache(1)
    def threads(second: int) -> int:
        return max(sum(client.nthreads().values()), 1)

    # Unlike an executor's buffer, this one grows as workers join.
    waiting: deque[Any] = deque()
    for item in items:
        waiting.append(client.submit(call, shared, item, pure=False))
        if len(waiting) > _CHUNKS_A_THREAD * threads(int(time.monotonic())):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
