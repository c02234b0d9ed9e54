"""Make the shipped model, `mirabest`, as the next version under `saved_models`.

    python benchmarks/sources/train_shipped.py ../shared/data

Its featuriser sees every real source at hand but MiraBest's test sources, some simulated ones, and
no label. Its head learns from MiraBest's training labels.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from first_fields import Fields
from scipy.spatial import KDTree

from rgkeras import api
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.data.sky import ARCSECOND, unit_vectors
from rgkeras.inference.versions import SHIPPED

VIEWS = {"position_error": 3.3, "neighbours": 0.15, "bend": 0, "axis_ratio": 0}
FEATURISER = {"pretrain_epochs": 60, "weight_decay": 0.6, "tune_epochs": 0, **VIEWS}
HEAD = {"smoothed_weight": 1, "tune_epochs": 0}  # Untuned, it reads an archive much faster.
SIMULATED, APART = 400, 60 * ARCSECOND


def field_sources(data: Path) -> ImageSet:
    """Those around MiraBest's training galaxies that are no part of any of its galaxies."""
    sources = Fields(data).catalogue()
    own = [open_data(f"mirabest/codes:{split}", manual_dir=data) for split in ("train", "test")]
    places = [unit_vectors(each.columns["ra"], each.columns["dec"]) for each in (sources, *own)]
    return sources[KDTree(np.concatenate(places[1:])).query(places[0])[0] > APART]


def pools(data: Path) -> list[ImageSet]:
    outside = open_data(data / "first_galaxies/outside_mirabest.zip", FIRST, pixel_scale=1.8)
    credit = "Other FIRST galaxies: Griese et al., doi:10.5281/zenodo.7120632 (MIT)."
    return [
        replace(outside, name="FIRST galaxies outside MiraBest", licence=credit),
        replace(field_sources(data), name="other sources in FIRST fields", notes=()),
        replace(open_data("simulated_galaxies")[np.arange(SIMULATED)], licence=""),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs"), help="Where the runs are kept.")
    arguments = parser.parse_args()
    data, first, second = arguments.data, arguments.out / "featuriser", arguments.out / "mirabest"
    api.train("mirabest", first, pool=pools(data), settings=FEATURISER, manual_dir=data)
    # Again without the pool, so that `diagnose` compares an archive with the labelled images alone.
    api.train("mirabest", second, start_from=first, settings=HEAD, manual_dir=data)
    api.export(second, SHIPPED)
