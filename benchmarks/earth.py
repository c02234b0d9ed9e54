"""The accuracy of the Earth recipes on UC Merced and RESISC45, with four labels a class.

    python benchmarks/earth.py pretrained --data DIR --seeds 0 1 2 3 4

DIR holds the folders UCMerced_LandUse and NWPU-RESISC45, and for `bands`, geo_samples/eurosat_ms.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seeds import main

from rgkeras import api

Rows = Iterator[tuple[str, str, float]]

LABELS = {"ucmerced_landuse": 84, "nwpu_resisc45": 180}


def scored(out: Path, name: str, source: str, seed: int, data: Path, **options: Any) -> Rows:
    run = out / f"{source}-{name}-{seed}".replace(" ", "-")
    yield (
        name,
        source,
        api.train(source, run, seed=seed, manual_dir=data, **options)["test"]["accuracy"],
    )


def pretrained(out: Path, seed: int, data: Path) -> Rows:
    for source, count in LABELS.items():
        yield from scored(out, "earth random", source, seed, data, labels=count)
        yield from scored(out, "earth chosen", source, seed, data, labels=count, choose=True)
        yield from scored(out, "earth no pool", source, seed, data, labels=count, no_pool=True)
        yield from scored(out, "earth all", source, seed, data)


def scratch(out: Path, seed: int, data: Path) -> Rows:
    """One pretraining, which sees no label, serves every draw of them."""
    for source, count in LABELS.items():
        featuriser = out / f"{source}-earth-scratch"
        api.pretrain(source, featuriser, recipe="earth-scratch", manual_dir=data)
        yield from scored(out, "scratch", source, seed, data, labels=count, start_from=featuriser)


def celestial(out: Path, seed: int, data: Path) -> Rows:
    """Pretrained on every RESISC45 image, so that data set has no test images left."""
    featuriser, everything = out / f"celestial-{seed}", "nwpu_resisc45:train+validation+test"
    api.pretrain(everything, featuriser, recipe="celestial", seed=seed, manual_dir=data)
    common: Any = "ucmerced_landuse", seed, data
    yield from scored(out, "celestial", *common, labels=84, start_from=featuriser)
    yield from scored(out, "supervised", *common, labels=84, recipe="celestial", no_pool=True)


def bands(out: Path, seed: int, data: Path) -> Rows:
    for name, chosen in (("13 bands", None), ("colour bands", ("B04", "B03", "B02"))):
        run = out / f"eurosat-{name}-{seed}".replace(" ", "-")
        metrics = api.train(
            data / "geo_samples/eurosat_ms", run, labels=40, bands=chosen, seed=seed
        )
        yield name, "hidden labels", metrics["hidden"]["accuracy"]


if __name__ == "__main__":
    main(__doc__, pretrained, scratch, celestial, bands)
