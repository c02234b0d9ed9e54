"""Fit the small network that says where a source's host lies. It sees positions, and no class.

    python benchmarks/sources/train_centring.py ../shared/data

It learns from the fields of MiraBest's training galaxies, each given three hints: the middle of its
joined components, its host, and its brightest component passed off as the host.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from first_fields import Fields
from scipy.optimize import minimize
from scipy.special import softmax

from rgkeras.arrays import Array
from rgkeras.data.preparation import FIRST
from rgkeras.data.radio.centring import WEIGHTS, candidates
from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.data.radio.pixels import Target, prepare

MOST_CANDIDATES, HIDDEN, PENALTY = 14, 8, 3e-4


class Cases(NamedTuple):
    """A row a hint. `misses` are the candidates' distances from the host, infinite for none."""

    galaxy: Array
    weight: Array
    features: Array
    misses: Array
    tolerance: Array


def cases_of(fields: Fields) -> Cases:
    sources, found = fields.catalogue(), []
    rows, places = sources.members.table, sources.member_places()
    for number, (host, own) in enumerate(
        zip(fields.hosts.itertuples(), fields.rows_in(sources), strict=True)
    ):
        if not len(own) or places[own[0]] < 0:
            continue
        image, whole = FitsImage(fields.folder / host.field, ""), sources[places[own[:1]]].columns
        true = image.wcs.all_world2pix([(host.ra, host.dec)], 0)[0, ::-1]
        for ra, dec, size, weight in (
            (whole["ra"][0], whole["dec"][0], whole["size"][0], 1),
            (host.ra, host.dec, np.nan, 0.8),
            (rows["RAJ2000"][own[0]], rows["DEJ2000"][own[0]], np.nan, 0.2),
        ):
            hint = np.ceil(image.wcs.all_world2pix([(ra, dec)], 0)[0, ::-1] - 75) + 74.5
            field = prepare(image, Target(tuple(hint), image.central_steps()), FIRST).pixels[..., 0]
            if offered := candidates(field, size / FIRST.pixel_scale, is_host=np.isnan(size)):
                spare = (0, MOST_CANDIDATES - len(offered[0]))
                misses = np.abs(offered[0] - (true - hint) @ (1, 1j))
                padded = (
                    np.pad(offered[1], (spare, (0, 0))),
                    np.pad(misses, spare, constant_values=np.inf),
                )
                found.append((number, weight, *padded, max(1.5, host.size_arcsec / 45)))
    return Cases(*map(np.array, zip(*found, strict=True)))


def fit(cases: Cases, galaxies: Array) -> dict[str, Array]:
    """Make it likely that a candidate drawn by its chance is near the host, in these galaxies."""
    _, weight, features, misses, tolerance = (each[galaxies[cases.galaxy]] for each in cases)
    worth, weight = 1 / (1 + (misses / tolerance[:, None]) ** 2), weight / galaxies.sum()

    def cost(flat: Array) -> tuple[float, Array]:
        hidden, output = flat[HIDDEN:].reshape(-1, HIDDEN), flat[:HIDDEN]
        units = np.tanh(features @ hidden)
        chances = softmax(np.where(np.isfinite(misses), units @ output, -np.inf), axis=1)
        expected = (chances * worth).sum(axis=1, keepdims=True)
        slopes = chances * (1 - worth / expected) * weight[:, None]
        of_hidden = np.tensordot(
            features, slopes[..., None] * output * (1 - units**2), [(0, 1)] * 2
        )
        gradient = np.concatenate([np.tensordot(slopes, units), of_hidden.ravel()])
        return PENALTY * flat @ flat - weight @ np.log(
            expected[:, 0]
        ), gradient + 2 * PENALTY * flat

    start = np.random.default_rng(0).normal(0, 0.3, (features.shape[-1] + 1) * HIDDEN)
    flat = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x.astype(
        "f"
    )
    return {"hidden": flat[HIDDEN:].reshape(-1, HIDDEN), "output": flat[:HIDDEN]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    fields = Fields(parser.parse_args().data)
    np.savez(WEIGHTS, **fit(cases_of(fields), np.ones(len(fields.hosts), bool)))
