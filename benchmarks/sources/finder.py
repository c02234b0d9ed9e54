"""Finding components: beside PyBDSF, against FIRST's catalogue, and on a very large mosaic.

    python benchmarks/sources/finder.py ../shared/data --peer PYTHON

PYTHON has `bdsf` and `numpy<2.5` installed. PyBDSF gets the same thresholds, 3σ and 5σ, and
otherwise its defaults. It and `rgkeras sources` are each timed as a whole process, on every core.
The large mosaic takes 4 × side² bytes in the temporary folder. Linux only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.io import fits
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.radio.sources.finding import find_components
from rgkeras.data.sky import ARCSECOND, unit_vectors

sys.path.append(str(Path(__file__).parents[1]))
from timing import command, hardware

# As in LoTSS DR1, which has 770 sources a square degree.
PIXEL, BEAM, NOISE, PIXELS_A_SOURCE = 1.5, 6.0, 7e-5, 7500
PEER = """
import sys, bdsf
image = bdsf.process_image(sys.argv[1], thresh="hard", thresh_isl=3, thresh_pix=5,
                           frequency=144e6, outdir=sys.argv[2], quiet=True)
image.write_catalog(outfile=sys.argv[2] + "/peer.fits", format="fits", catalog_type="srl",
                    clobber=True)
"""


def simulated_sky(side: int) -> Array:
    """Sources of 4σ to 2,000σ, of which a fifth are resolved and a tenth double. It tiles."""
    random, width = np.random.default_rng(0), BEAM / PIXEL / 2.355
    sky = gaussian_filter(random.standard_normal((side, side), np.float32), width, mode="wrap")
    sky /= sky.std()
    offsets = np.stack(np.mgrid[-48:49, -48:49], axis=-1)
    for _ in range(side**2 // PIXELS_A_SOURCE):
        (row, column), kind = random.integers(48, side - 48, 2), random.random()
        peak = min(4 / random.random() ** 1.1, 2000)
        shape = random.normal(0, 1.5 * width * (kind < 0.3), (2, 2))
        inverse = np.linalg.inv(shape @ shape.T + width**2 * np.eye(2))
        lobe = random.uniform(-12, 12, 2)
        for centre in [lobe, -lobe] if kind < 0.1 else [lobe / 24]:
            squares = ((offsets - centre) @ inverse * (offsets - centre)).sum(-1)
            sky[row - 48 : row + 49, column - 48 : column + 49] += peak * np.exp(-squares / 2)
    return sky * np.float32(NOISE)


def write_mosaic(path: Path, sky: Array, side: int) -> Path:
    cards = {"SIMPLE": True, "BITPIX": -32, "NAXIS": 2, "NAXIS1": side, "NAXIS2": side}
    for axis, name, value, sign in ((1, "RA---SIN", 180.0, -1), (2, "DEC--SIN", 50.0, 1)):
        cards |= {f"CTYPE{axis}": name, f"CRVAL{axis}": value}
        cards |= {f"CRPIX{axis}": (side + 1) / 2, f"CDELT{axis}": sign * PIXEL / 3600}
    cards |= {"BMAJ": BEAM / 3600, "BMIN": BEAM / 3600, "BPA": 0.0, "BUNIT": "Jy/beam"}
    with fits.StreamingHDU(path, fits.Header(cards | {"EQUINOX": 2000.0})) as mosaic:
        for rows in np.array_split(np.arange(side) % len(sky), side // 200):
            mosaic.write(sky[rows].take(np.arange(side) % len(sky), axis=1))
    return path


def places(ra: Array, dec: Array) -> Array:
    return unit_vectors(np.asarray(ra, float), np.asarray(dec, float)) / ARCSECOND


def is_found(ra: Array, dec: Array, widths: Array, found: Components) -> Array:
    """Whether the nearest component lies within half the wider of the two, beam included."""
    distances, nearest = KDTree(places(found.ra, found.dec)).query(places(ra, dec))
    return distances < np.maximum(widths, np.hypot(found.major, found.beam)[nearest]) / 2


def beside_peer(peer: str, mosaic: Path, folder: Path) -> None:
    start = time.perf_counter()
    subprocess.run([peer, "-c", PEER, mosaic, folder], check=True, capture_output=True)
    theirs = time.perf_counter() - start
    ours = command("sources", mosaic, "--out", folder / "ours.csv", "--overwrite")
    rows = fits.getdata(folder / "peer.fits")
    rows = rows[rows["Peak_flux"] > 7 * rows["Isl_rms"]]
    found = is_found(rows["RA"], rows["DEC"], 3600 * rows["Maj"], find_components([mosaic], {}))
    times = f"{theirs:.1f} | {ours.seconds:.1f} | {theirs / ours.seconds:.1f}×"
    print(f"| {mosaic.name} | {times} | {found.sum():,} of {len(rows):,} ({found.mean():.1%}) |")


def against_first(survey: Path) -> None:
    hosts, rows = pd.read_csv(survey / "hosts.csv"), pd.read_csv(survey / "first_catalogue.csv.gz")
    start = time.process_time()
    found = find_components([survey / "fields" / name for name in hosts.field], {}, map)
    each = 1e3 * (time.process_time() - start) / len(hosts)
    fields = KDTree(places(hosts.ra, hosts.dec))
    rows = rows[fields.query(places(rows.RAJ2000, rows.DEJ2000), distance_upper_bound=260)[0] < 260]
    seen = is_found(rows.RAJ2000, rows.DEJ2000, np.hypot(rows.Maj, 5.4), found)
    real, sidelobes = seen[rows["p(S)"] < 0.1], seen[rows["p(S)"] > 0.5]
    print(f"\n{len(hosts):,} FIRST fields: {len(found):,} components, {each:.1f} CPU ms a field.")
    print(f"Found {real.mean():.1%} of {len(real):,} rows with a chance of being a sidelobe under")
    print(f"0.1, and {sidelobes.mean():.1%} of {len(sidelobes):,} with one over 0.5.")
    distances, nearest = KDTree(places(found.ra, found.dec)).query(
        places(rows.RAJ2000, rows.DEJ2000)
    )
    rows, same = rows[distances < 2.7], found[nearest[distances < 2.7]]
    print(f"\n| {len(rows):,} rows within half a beam | 16% | median | 84% |\n|---|--:|--:|--:|")
    for name, values in {
        "flux over FIRST's": 1e3 * same.flux / rows.Fint,
        "peak over FIRST's": 1e3 * same.peak / rows.Fpeak,
        "noise over FIRST's": 1e3 * same.noise / rows.Rms,
        "major axis less FIRST's, arcseconds": same.major - rows.Maj,
    }.items():
        print(f"| {name} |", *(f"{each:.2f} |" for each in np.percentile(values, [16, 50, 84])))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", help="a Python that has bdsf; without one, it is left out")
    parser.add_argument("--side", type=int, default=6000, help="of the mosaic that both search")
    parser.add_argument("--large", type=int, default=20_000, help="side of the other; 0 for none")
    given = parser.parse_args()

    print(f"On {hardware()}.")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RGKERAS_CACHE_DIR"] = scratch  # So that no earlier search is reused.
        folder, sky = Path(scratch), simulated_sky(given.side)
        if given.peer:
            print("\n| mosaic | PyBDSF, s | rgkeras, s | speed | its sources above 7σ found |")
            print("|---|--:|--:|--:|--:|")
            simulated = write_mosaic(folder / f"simulated-{given.side}.fits", sky, given.side)
            for mosaic in simulated, *sorted(given.data.glob("radio_fits/lotss/*-mosaic.fits")):
                beside_peer(given.peer, mosaic, folder)
        if given.large:
            large = write_mosaic(folder / "large.fits", sky, given.large)
            seconds, peak = command("sources", large, "--out", folder / "large.csv")
            print(f"\n{given.large:,} pixels a side: {seconds:.1f} s and {peak:.0f} MB.")
    against_first(given.data / "first_survey")


if __name__ == "__main__":
    main()
