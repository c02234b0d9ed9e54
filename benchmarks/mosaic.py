"""`predict` over a simulated mosaic, beside the loop that one would write with astropy.

    python benchmarks/mosaic.py RUN --rows 100000 1000000 --side 20000

RUN is any model of FIRST images. `predict` is timed as a whole command, start-up included, on every
core. The loop runs on one core over the first `--loop-rows` rows, and its start-up is not counted.
The rows are in no order, which is the worst case for reading. Linux only.
"""

import argparse
import statistics
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

from timing import Cost, apart, command, hardware

SPACING = 200  # Pixels between sources.


def simulate(folder: Path, side: int, row_counts: list[int], files: int) -> None:
    """A FIRST-like mosaic with a grid of double sources, catalogues that revisit them, cutouts."""
    import numpy as np
    from astropy.io import fits
    from astropy.wcs import WCS

    from rgkeras.tables.files import write_table

    def header(length: int) -> fits.Header:
        cards = {"SIMPLE": True, "BITPIX": -32, "NAXIS": 2, "NAXIS1": length, "NAXIS2": length}
        for axis, name, value, sign in ((1, "RA---SIN", 180.0, -1), (2, "DEC--SIN", 30.0, 1)):
            cards |= {f"CTYPE{axis}": name, f"CRVAL{axis}": value}
            cards |= {f"CRPIX{axis}": (length + 1) / 2, f"CDELT{axis}": sign * 1.8 / 3600}
        return fits.Header(cards | {"BMAJ": 5.4 / 3600, "BMIN": 5.4 / 3600})

    random, cells = np.random.default_rng(0), side // SPACING
    offsets = np.arange(SPACING) - SPACING / 2

    def double() -> Any:
        (y, x), width = random.uniform(-20, 20, 2), random.uniform(2, 5)
        lobes = (np.add.outer((offsets - s * y) ** 2, (offsets - s * x) ** 2) for s in (1, -1))
        lobes = (0.01 * np.exp(-squared / (2 * width**2)) for squared in lobes)
        return (sum(lobes) + random.normal(0, 1.5e-4, (SPACING, SPACING))).astype(np.float32)

    cards = header(cells * SPACING)
    with fits.StreamingHDU(folder / "mosaic.fits", cards) as mosaic:
        for _ in range(cells):
            mosaic.write(np.hstack([double() for _ in range(cells)]))
    count = max(row_counts)
    pixels = (random.integers(cells, size=(2, count)) + 0.5) * SPACING
    ra, dec = WCS(cards).all_pix2world(*pixels + random.uniform(-2, 2, (2, count)), 0)
    table = {"name": "S" + np.arange(count).astype("U9"), "RA": ra.round(7), "DEC": dec.round(7)}
    table["Maj"] = random.uniform(20, 80, count).round(2)
    for rows in row_counts:
        write_table(folder / f"{rows}.csv", [{name: each[:rows] for name, each in table.items()}])

    (folder / "cutouts").mkdir()
    image = fits.getdata(folder / "mosaic.fits")
    for index, (y, x) in enumerate(random.integers(1, cells - 1, (files, 2)) * SPACING - 50):
        cutout = image[y : y + 300, x : x + 300]
        fits.writeto(folder / f"cutouts/{index}.fits", cutout, header(300))


def plain_loop(run: Path, folder: Path, rows: int, count: int) -> tuple[float, float]:
    """Seconds a row, and the largest difference from the probabilities that `predict` wrote."""
    import numpy as np
    from astropy.coordinates import SkyCoord
    from astropy.io import fits
    from astropy.nddata import Cutout2D
    from astropy.stats import sigma_clipped_stats
    from astropy.table import Table
    from astropy.wcs import WCS

    from rgkeras.inference.model import load_model

    model, table = load_model(run), Table.read(folder / f"out_{rows}.csv")[:count]
    image, cards = fits.getdata(folder / "mosaic.fits", header=True)
    warnings.simplefilter("ignore")  # About the NaN beyond the mosaic.
    start, batch, answers = time.perf_counter(), [], []
    places = WCS(cards).world_to_pixel(SkyCoord(table["RA"], table["DEC"], unit="deg"))
    for row, place in enumerate(zip(*places, strict=True), 1):
        cutout = Cutout2D(image, place, 300, mode="partial").data
        sigma = sigma_clipped_stats(cutout)[2]
        field = np.where(cutout > 3 * sigma, cutout, 0)[75:225, 75:225]
        batch.append(((field - field.min()) / np.ptp(field) * 255).astype(np.uint8)[..., None])
        if len(batch) == 64 or row == len(table):
            answers.append(model.run(np.array(batch)).probabilities)
            batch = []
    seconds = (time.perf_counter() - start) / len(table)
    written = np.column_stack([table[f"p_{name}"] for name in model.classes])
    return seconds, float(np.abs(np.concatenate(answers) - written).max())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("--side", type=int, default=20_000, help="of the mosaic, in pixels")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--loop-rows", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()

    costs: dict[int, list[Cost]] = {rows: [] for rows in given.rows}
    loops = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        apart(simulate, folder, given.side, given.rows, 0)
        for _ in range(given.rounds):
            for rows, runs in costs.items():
                data = folder / f"{rows}.csv", "--image", folder / "mosaic.fits"
                out = "--out", folder / f"out_{rows}.csv", "--overwrite"
                runs.append(command("predict", given.run, *data, *out))
            loops.append(apart(plain_loop, given.run, folder, min(given.rows), given.loop_rows))

    loop = statistics.median(seconds for seconds, _ in loops)
    print(f"A simulated mosaic of {given.side:,} pixels a side, on {hardware()}.\n")
    print("| job | seconds | a second | times the loop | peak MB |\n|---|--:|--:|--:|--:|")
    print(f"| the plain loop | | {1 / loop:,.0f} | 1 | |")
    for rows, runs in costs.items():
        seconds, peak = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
        rate = rows / seconds
        print(f"| {rows:,} rows | {seconds:.1f} | {rate:,.0f} | {rate * loop:.1f} | {peak:.0f} |")
    print(f"\nThe loop's probabilities differ by at most {max(gap for _, gap in loops):.1g}.")


if __name__ == "__main__":
    main()
