"""The time of each call from Python, on a small input and on a large one. All are simulated.

Usage: python benchmarks/python_api.py [WORD]    # Only the calls whose names hold that word.
"""

import logging
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import xarray as xr
from astropy.io import fits
from astropy.table import Table

import rgkeras
from rgkeras import api
from tfds_builders.simulated_galaxies.simulation import simulate

FOLDER = tempfile.TemporaryDirectory()
MODEL = rgkeras.load_model("mirabest")
RANDOM = np.random.default_rng(0)


@cache
def images(count: int) -> np.ndarray:
    distinct = np.stack([simulate(0, index).pixels for index in range(min(count, 500))])
    return np.resize(distinct, (count, *distinct.shape[1:]))


def names(count: int) -> np.ndarray:
    return np.resize(["FRI", "FRII"], count)


def hdus(count: int) -> list[fits.PrimaryHDU]:
    cards = fits.Header({"CDELT1": -5e-4, "CDELT2": 5e-4, "BMAJ": 1.5e-3, "BMIN": 1.5e-3})
    noise = RANDOM.normal(0, 2, (150, 150)).astype("f")
    return [fits.PrimaryHDU(image[..., 0] + noise, cards) for image in images(count)]


def catalogue(count: int) -> pd.DataFrame:
    ra, dec, size = RANDOM.uniform(10, 60, (3, count))
    return pd.DataFrame(
        {"name": [f"J{n}" for n in range(count)], "ra": ra, "dec": dec, "LAS": size}
    )


def scene(side: int) -> xr.DataArray:
    cover = RANDOM.integers(500, 3000, (4, side // 32, side // 32), np.uint16)
    values = cover.repeat(32, 1).repeat(32, 2) + RANDOM.integers(0, 99, (4, side, side), np.uint16)
    steps = 10.0 * np.arange(side)
    grid = {"band": ["blue", "green", "red", "nir"], "y": 5e6 - steps, "x": 5e5 + steps}
    return xr.DataArray(values, grid, attrs={"crs": "EPSG:32633"})


@cache
def featuriser() -> Path:
    brief = {"pretrain_epochs": 1, "pretrain_epoch_steps": 5}  # It takes as long to use as any.
    api.pretrain(images(200), out := Path(FOLDER.name, "featuriser"), settings=brief)
    return out


def fit(count: int) -> Callable[[], Any]:
    labels = np.where(np.arange(count) < 50, np.arange(count) % 2, -1)
    return partial(rgkeras.Classifier(start_from=featuriser()).fit, images(count), labels)


@cache
def mapper() -> Any:
    given = scene(256)
    rows, columns = RANDOM.integers(256, size=(2, 60))
    places = geopandas.points_from_xy(given.x[columns], given.y[rows], crs=given.crs)
    is_bright = given.values[3, rows, columns] > 1750
    return rgkeras.Classifier().fit(
        given, geopandas.GeoDataFrame({"label": is_bright}, geometry=places)
    )


# What is counted, the two sizes, and what makes the call for a size.
CALLS: dict[str, tuple[str, int, int, Callable[[int], Callable[[], Any]]]] = {
    "model.predict, array": ("images", 1, 5000, lambda n: partial(MODEL.predict, images(n))),
    "api.predict, by the model's name": (
        "images",
        1,
        5000,
        lambda n: partial(api.predict, "mirabest", images(n)),
    ),
    "model.predict, HDUs": ("images", 1, 1000, lambda n: partial(MODEL.predict, hdus(n))),
    "model.score": ("images", 10, 5000, lambda n: partial(MODEL.score, images(n), names(n))),
    "api.evaluate": (
        "images",
        10,
        5000,
        lambda n: partial(api.evaluate, MODEL, (images(n), names(n))),
    ),
    "api.suggest": ("images", 100, 5000, lambda n: partial(api.suggest, MODEL, images(n), 20)),
    "api.diagnose": ("images", 100, 5000, lambda n: partial(api.diagnose, MODEL, images(n))),
    "show, drawn": ("images", 12, 5000, lambda n: lambda: rgkeras.show(images(n))._repr_png_()),
    "api.sources, DataFrame": (
        "rows",
        10,
        1_000_000,
        lambda n: partial(api.sources, catalogue(n), components=True),
    ),
    "api.sources, Table": (
        "rows",
        10,
        1_000_000,
        lambda n: partial(api.sources, Table.from_pandas(catalogue(n)), components=True),
    ),
    "api.predict, an xarray's map": (
        "pixels a side",
        256,
        2048,
        lambda n: partial(api.predict, mapper(), scene(n)),
    ),
    "Classifier.fit, from a featuriser": ("images", 100, 5000, fit),
}


def milliseconds(call: Callable[[], Any], warm: bool) -> float:
    """The median of as many calls as fit in half a second."""
    if warm:
        call()
    times: list[float] = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


if __name__ == "__main__":
    logging.getLogger("rgkeras").setLevel(logging.ERROR)
    print("| Call | Input | Small | Time (ms) | Large | Time (ms) |\n|---|---|--:|--:|--:|--:|")
    with FOLDER:
        for name, (counted, small, large, make) in CALLS.items():
            if "".join(sys.argv[1:]) in name:
                first, second = milliseconds(make(small), True), milliseconds(make(large), False)
                print(
                    f"| {name} | {counted} | {small:,} | {first:,.1f} | {large:,} | {second:,.0f} |"
                )
