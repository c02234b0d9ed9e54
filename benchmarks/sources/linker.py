"""How well and how fast components are joined into sources, with no images.

    python benchmarks/sources/linker.py ../shared/data

joined  Radio Galaxy Zoo sources of several islands whose nearest rows end in one source.
apart   Those of one island, with another row within 90″, that take in no row beyond 0.75 of their
        extent (at least 10″).
whole   MiraBest galaxies with 90% of their flux in one source. A galaxy's rows are those within
        0.6 of its size plus 6″ of its host.
once    Those whose rows, sidelobes aside, are just one source.
clean   Those that take in less than a tenth more flux from elsewhere.

In brackets are the two halves, by a hash of the name. The networks saw none of this truth, but the
threshold and the rules for sidelobes were chosen on it: read the second half. Linux only.
"""

import argparse
import resource
import time
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.table import Table
from first_rows import folded, read_first, smoothed
from scipy.spatial import KDTree

from rgkeras.arrays import Array
from rgkeras.data.radio.catalogues.reading import read_catalogue
from rgkeras.data.radio.sources.components import Components, Joined
from rgkeras.data.radio.sources.joining import join
from rgkeras.data.radio.sources.linking.patches import ARCSECONDS

type Cases = list[tuple[int, Array]]  # Each one's half, and its rows.

BANDS = [0, 0.5, 0.7, 0.9, 0.97, 1.001]  # Of certainty.


def places(ra: Array, dec: Array) -> Array:
    ra, dec = np.radians(ra), np.radians(dec)
    return ARCSECONDS * np.c_[np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)]


def half_of(name: str) -> int:
    return zlib.crc32(name.encode()) % 2


def zoo_cases(path: Path, tree: KDTree) -> tuple[Cases, Cases]:
    """Sources of several islands, and crowded ones of one, whose nearest row comes first."""
    several, single = [], []
    for each in pd.read_csv(path).itertuples():
        ra, dec = (np.array(v.split(";"), float) for v in (each.component_ras, each.component_decs))
        islands = places(ra, dec)
        nearest = tree.query(islands)[1]
        if each.components > 1:
            several.append((half_of(each.name), nearest))
            continue
        own = {*tree.query_ball_point(islands[0], max(0.75 * each.extent_arcsec, 10))} - {*nearest}
        if set(tree.query_ball_point(islands[0], 90)) - {*own, *nearest}:
            single.append((half_of(each.name), np.array([*nearest, *own])))
    return several, single


def galaxy_cases(names: Array, ra: Array, dec: Array, size: Array, tree: KDTree) -> Cases:
    found = tree.query_ball_point(places(ra, dec), 0.6 * np.asarray(size) + 6)
    return [(half_of(name), np.array(own)) for name, own in zip(names, found, strict=True) if own]


def zoo_answers(several: Cases, single: Cases, source: Array) -> tuple[list[bool], list[bool]]:
    count = np.bincount(source)
    return (
        [len(set(source[rows])) == 1 for _, rows in several],
        [np.sum(source[rows] == source[rows[0]]) == count[source[rows[0]]] for _, rows in single],
    )


def galaxy_cells(galaxies: Cases, joined: Joined, flux: Array) -> list[str]:
    total, answers = np.bincount(joined.source, flux), []
    for _, rows in galaxies:
        names, which = np.unique(joined.source[rows], return_inverse=True)
        parts = np.bincount(which, flux[rows])
        whole, once = parts.max() >= 0.9 * parts.sum(), len(set(which[joined.is_real[rows]])) == 1
        clean = total[names[parts.argmax()]] - parts.max() < 0.1 * parts.sum()
        answers.append((whole, once, clean))
    return [cell(galaxies, right) for right in np.transpose(answers)]


def cell(cases: Cases, right: Array | list[bool]) -> str:
    half, percent = np.array([half for half, _ in cases]), 100 * np.array(right)
    return (
        f"{percent.mean():.1f} ({percent[half == 0].mean():.1f}, {percent[half == 1].mean():.1f})"
    )


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    show(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def show_calibration(title: str, certainty: Array, right: Array) -> None:
    bands = np.digitize(certainty, BANDS)
    within = (bands == band for band in range(1, len(BANDS)))
    cells = (
        f"{certainty[k].mean():.2f}: {right[k].mean():.2f} of {k.sum()}" if k.any() else ""
        for k in within
    )
    show(title, *cells)


def show_folded(title: str, rows: Components, strip: float) -> None:
    """Needs no truth: on a folded sky, half of the false pairs span two strips."""
    rows, moved = folded(rows, strip)
    source, certainty, _ = join(rows)
    order = np.argsort(source)
    one, other = order[np.bincount(source)[source[order]] == 2].reshape(-1, 2).T
    place = places(rows.ra, rows.dec)
    # Folding puts some strangers closer than a source finder would have parted them.
    parted = np.linalg.norm(place[one] - place[other], axis=1) > 2 * rows.beam[one]
    one, other = one[parted], other[parted]
    show_calibration(title, certainty[one], np.where(moved[one] == moved[other], 1, -1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    rows = read_first(data)
    start, cpu = time.perf_counter(), time.process_time()
    joined = join(rows)
    count = np.bincount(joined.source[joined.is_real])
    print(
        f"{len(rows):,} rows in {time.perf_counter() - start:.1f} s "
        f"({time.process_time() - cpu:.1f} s of CPU) and "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB: "
        f"{np.sum(count > 0):,} sources, {np.sum(count > 1):,} of several rows, the largest of "
        f"{count.max()}; {np.sum(~joined.is_real):,} sidelobes."
    )

    tree = KDTree(places(rows.ra, rows.dec))
    several, single = zoo_cases(data / "first_survey" / "rgz_sources.csv", tree)
    hosts = pd.read_csv(data / "first_survey" / "hosts.csv")
    galaxies = galaxy_cases(hosts.field, hosts.ra, hosts.dec, hosts.size_arcsec, tree)

    def show_first(title: str, found: Joined) -> None:
        together, apart = zoo_answers(several, single, found.source)
        cells = galaxy_cells(galaxies, found, rows.flux)
        show(title, cell(several, together), cell(single, apart), *cells)

    heading("input", "joined", "apart", "whole", "once", "clean")
    show_first("FIRST", joined)
    unknown = dict.fromkeys(
        ["noise", "beam", "sidelobe", "major", "minor", "angle"], rows.ra * np.nan
    )
    show_first("positions, fluxes and peaks alone", join(replace(rows, **unknown)))
    wide, blend = smoothed(rows, 15.0)
    show_first("blended to 15″", Joined(*(values[blend] for values in join(wide))))

    own = np.unique(np.concatenate([members for _, members in galaxies]))
    among = [(half, np.searchsorted(own, members)) for half, members in galaxies]
    show("MiraBest's rows alone", "", "", *galaxy_cells(among, join(rows[own]), rows.flux[own]))
    lotss = read_catalogue(data / "radio_fits/lotss/catalog_shimwell_reduced.srl.fits").components
    mingo = Table.read(data / "radio_fits/catalogues/Mingo19_LoMorph_Cat.fits")
    columns = (mingo[name] for name in ("Source_Name", "RA", "DEC", "LM_dec_size"))
    known = galaxy_cases(*columns, KDTree(places(lotss.ra, lotss.dec)))
    title = f"LoTSS, {len(known)} galaxies of Mingo et al."
    show(title, "", "", *galaxy_cells(known, join(lotss), lotss.flux))

    heading("mean certainty: share right", *(f"from {low}" for low in BANDS[:-1]))
    first_rows = [members[0] for _, members in several + single]
    right = np.concatenate(zoo_answers(several, single, joined.source))
    show_calibration("Radio Galaxy Zoo, joined or apart", joined.certainty[first_rows], right)
    # None of these widths is one that training folds by.
    show_folded("FIRST folded, pairs", rows[rows.dec > 40], 1.5)
    show_folded("15″ folded, pairs", wide[wide.dec > 40], 1.5)
    show_folded("LoTSS folded, pairs", lotss, 0.5)


if __name__ == "__main__":
    main()
