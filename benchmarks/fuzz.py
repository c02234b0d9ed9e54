"""Fuzz one parser for some minutes, under caps on memory and on the time for a case.

    python -m benchmarks.fuzz tests.data.radio.test_fuzz:headers

TARGET names a function that takes a scratch folder and returns a `tests.fuzzing.Target`. The first
case of each kind of failure is printed, and saved under --out.
"""

import argparse
import faulthandler
import itertools
import os
import pkgutil
import resource
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from rgkeras.console import log
from tests.fuzzing import SECONDS_A_CASE, Target


def fuzz(target: Target, first: int, minutes: float, out: Path) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    end, slowest = time.monotonic() + 60 * minutes, (0.0, first)
    for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first)):
        # A hang or a crash inside a library ends the process, so the case is on disk beforehand.
        (out / "last").write_text(str(number))
        faulthandler.dump_traceback_later(3 * SECONDS_A_CASE, exit=True)
        started, outcome = time.monotonic(), target.outcome(number)
        slowest = max(slowest, (time.monotonic() - started, number))
        if isinstance(error := outcome, BaseException):
            place = traceback.extract_tb(error.__traceback__)[-1]
            outcome = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
            if outcome not in outcomes:
                (out / str(number)).write_bytes(target.case(number))
                print(f"Case {number}:", "".join(traceback.format_exception(error, limit=-4)))
        outcomes[outcome] += 1
    faulthandler.cancel_dump_traceback_later()
    print("Slowest: {:.1f} s, case {}".format(*slowest))
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", metavar="MODULE:FUNCTION")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--first", type=int, default=0, help="The number of the first case.")
    parser.add_argument("--out", type=Path, default=Path("runs/fuzz"))
    arguments = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_DATA, (int(arguments.gigabytes * 2**30),) * 2)
    warnings.simplefilter("error", RuntimeWarning)  # Arithmetic that has gone wrong.
    log.disabled = True
    faulthandler.enable()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RGKERAS_CACHE_DIR"] = f"{folder}/.cache"
        target = pkgutil.resolve_name(arguments.target)(Path(folder))
        outcomes = fuzz(target, arguments.first, arguments.minutes, arguments.out)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{outcomes.total():,} cases, {peak:.0f} MB at most: {dict(outcomes)}")
    raise SystemExit(bool(outcomes.keys() - {"answered", "refused"}))


if __name__ == "__main__":
    main()
