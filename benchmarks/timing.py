"""Time contenders fairly: each in a process of its own, taking turns, by the median."""

import multiprocessing
import os
import platform
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

# Does the imports and other set-up, and returns the work to time. It must be picklable.
Contender = Callable[[], Callable[[], object]]


class Timing(NamedTuple):
    seconds: float
    first_call_seconds: float
    peak_megabytes: float


def _serve(contender: Contender, pipe: Connection) -> None:
    work = contender()
    while calls := pipe.recv():
        start = time.perf_counter()
        for _ in range(calls):
            work()
        pipe.send((time.perf_counter() - start) / calls)
    pipe.send(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def race(contenders: dict[str, Contender], rounds: int = 7, calls: int = 3) -> dict[str, Timing]:
    """Seconds a call. The first call, which compiles, is reported apart."""
    context = multiprocessing.get_context("spawn")
    pipes: dict[str, Connection] = {}

    def ask(name: str, calls: int) -> float:
        time.sleep(0.1)  # The last contender's idle threads spin for a moment.
        pipes[name].send(calls)
        return pipes[name].recv()

    first = {}
    for name, contender in contenders.items():
        pipes[name], theirs = context.Pipe()
        context.Process(target=_serve, args=(contender, theirs), daemon=True).start()
        theirs.close()
        first[name] = ask(name, 1)
        ask(name, 1)
    turns = [{name: ask(name, calls) for name in pipes} for _ in range(rounds)]
    return {
        name: Timing(statistics.median(turn[name] for turn in turns), first[name], ask(name, 0))
        for name in pipes
    }


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    """Call in a new process, whose libraries and peak memory are then not this one's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def command(*arguments: object) -> Cost:
    """Of an rgkeras command, start-up included. The memory leaves out any worker processes."""
    words, start, peak = ["rgkeras", *map(str, arguments)], time.perf_counter(), 0.0
    output: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", *words], **output) as process:
        # The system's own count would start from this process's memory, which a child inherits.
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"{' '.join(words)} failed: {process.communicate()[1]}")
    return Cost(time.perf_counter() - start, peak)


def peak_megabytes(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def show(title: str, timings: dict[str, Timing]) -> None:
    """Print a Markdown table. The first contender is the baseline."""
    baseline = next(iter(timings.values())).seconds
    print(f"\n| {title} | ms | speed | first call, s | peak MB |\n|---|--:|--:|--:|--:|")
    for name, (seconds, first, peak) in timings.items():
        speed = baseline / seconds
        print(f"| {name} | {seconds * 1e3:.1f} | {speed:.1f}× | {first:.1f} | {peak:.0f} |")


def _cpuinfo() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""


def hardware() -> str:
    name = re.search(r"model name\s*: (.*)", _cpuinfo())
    return f"{os.cpu_count()} cores of {name[1] if name else platform.processor()}"


def if_bfloat16(contenders: dict[str, Contender]) -> dict[str, Contender]:
    """Those that tell nothing on a processor without it."""
    return contenders if "avx512_bf16" in _cpuinfo() else {}
