"""Pretraining on a pool of 11 GB, and `diagnose` beside `predict`, on simulated galaxies.

    python benchmarks/large_pool.py FOLDER [--images 500000]

The images are kept in FOLDER, and the cache needs as much room again. Before pretraining begins,
the cache's file is dropped from the system's memory, so that the steps read from disk. Linux only.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from timing import apart, command, hardware, peak_megabytes

from rgkeras import api
from rgkeras.files import atomic
from rgkeras.training.sets.stored import PixelFile
from tfds_builders.simulated_galaxies.simulation import simulate


def stack(folder: Path, images: int) -> Path:
    if not (path := folder / f"{images}.npy").exists():
        with atomic(path) as scratch:
            pixels = np.lib.format.open_memmap(scratch, "w+", np.uint8, (images, 150, 150, 1))
            for index in range(images):
                pixels[index] = simulate(13, index).pixels
    return path


def pretrain(path: Path, in_memory: bool) -> str:
    from rgkeras.recipes.radio.trainer import RadioTrainer

    original, rates = RadioTrainer.pretrain, []

    def timed(trainer: RadioTrainer, images: Any, probe: Any) -> None:
        handle, read = images.file._file.fileno(), PixelFile.read
        if in_memory:
            pixels = np.load(path)
            read = lambda file, rows: pixels[rows]  # noqa: E731
        os.fsync(handle)
        os.posix_fadvise(handle, 0, 0, os.POSIX_FADV_DONTNEED)
        with mock.patch.object(PixelFile, "read", read):
            start, recipe = time.perf_counter(), trainer.recipe
            original(trainer, images, probe)
        rates.append(
            recipe.pretrain_epochs * recipe.pretrain_epoch_steps / (time.perf_counter() - start)
        )

    with tempfile.TemporaryDirectory() as out, mock.patch.object(RadioTrainer, "pretrain", timed):
        seconds = api.pretrain(path, out)["seconds"]
    return f"{seconds:.0f} s, {rates[0]:.1f} steps a second, {peak_megabytes(os.getpid()):,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=500_000)
    given = parser.parse_args()
    small, archive, large = (apart(stack, given.folder, given.images // n) for n in (100, 5, 1))
    print(hardware())
    print(f"pretrain, {small.stem} in memory:", apart(pretrain, small, True))
    print(f"pretrain, {large.stem} on disk:", apart(pretrain, large, False))
    with tempfile.TemporaryDirectory() as out:
        for name, suffix in (("predict", ".csv"), ("diagnose", "")) * 2:
            cost = command(
                name, "mirabest", archive, "--out", f"{out}/{name}{suffix}", "--overwrite"
            )
            print(f"{name}, {archive.stem}: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
