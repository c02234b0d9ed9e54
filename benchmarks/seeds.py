"""What the accuracy benchmarks share. Finished runs are reused, so each of them resumes."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

# For one seed and the folder of real data, yields (row, column, share from 0 to 1).
Part = Callable[[Path, int, Path], Iterator[tuple[str, str, float]]]


def mean_and_error(shares: list[float]) -> str:
    percents = 100 * np.array(shares)
    if len(percents) < 2:
        return f"{percents[0]:.1f}" if len(percents) else ""
    return f"{percents.mean():.1f} ± {percents.std(ddof=1) / len(percents) ** 0.5:.1f}"


def main(description: str | None, *parts: Part) -> None:
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("part", choices=by_name)
    parser.add_argument("--data", type=Path, required=True, help="The folder of downloaded data.")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="Where the runs are kept.")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    arguments = parser.parse_args()

    table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed in arguments.seeds:
        for row, column, share in by_name[arguments.part](arguments.out, seed, arguments.data):
            table[row][column].append(share)
    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    print(f"| {len(arguments.seeds)} seeds, % |", " | ".join(columns), "|")
    print("|---|" + "--:|" * len(columns))
    for name, row in table.items():
        print(f"| {name} |", " | ".join(mean_and_error(row[column]) for column in columns), "|")
