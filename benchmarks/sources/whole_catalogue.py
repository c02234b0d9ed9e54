"""`sources` on all of FIRST as a whole command: start-up, reading, joining and writing. Linux only.

python -m benchmarks.sources.whole_catalogue ../shared/data
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import command, hardware

RUNS = (("sources.csv",), ("components.fits", "--components"))


def main(data: Path) -> None:
    print(f"{hardware()}\n\n| output | seconds | peak MB |\n|---|--:|--:|")
    for name, *more in RUNS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["RGKERAS_CACHE_DIR"] = folder  # So that no earlier joining is used.
            catalogue = data / "first_survey" / "first_catalogue.csv.gz"
            cost = command("sources", catalogue, "--out", Path(folder, name), *more)
        print(f"| {name} | {cost.seconds:.0f} | {cost.megabytes:.0f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
