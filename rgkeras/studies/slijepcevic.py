"""Slijepcevic et al. (2022): FixMatch on MiraBest, with its own pool (Case A) and RGZ's (B)."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet, Status
from rgkeras.data.preparation import FIRST
from rgkeras.diagnostics.shift import frechet_distance, unbiased_frechet_distance
from rgkeras.errors import InputError
from rgkeras.inference.run_folder import RunFolder
from rgkeras.studies.sizes import angular_sizes
from rgkeras.studies.study import Measured, Point, Study, line

if TYPE_CHECKING:
    from rgkeras.inference.scan import Scanned
    from rgkeras.studies.bench import Bench

RGZ, TEST = "rgz_dr1", "mirabest:test"
LABELS = (10, 50, 101, 203, 301, 393)
EVERY_LABEL = 855  # The other 214 validate. A recipe that needs no validation trains on all 1,069.
SIZE_CUT, CUTS = 28, (0, 20, 28, 40, 60)
PICTURES, EPOCHS_A_POINT = 8, 20


def _scores(series: str, at: float | str, run: RunFolder) -> Measured:
    test = run.metrics()["test"]
    for key in ("accuracy", "loss", "calibration_error"):
        yield Point(series, at, key.replace("_", " ")), test[key]
    for name, scores in test["classes"].items():
        for measure in ("precision", "recall", "F1"):
            yield Point(series, at, f"{name} {measure}"), scores[measure.lower()]


def _count(labels: float) -> int | None:
    return None if labels == EVERY_LABEL else int(labels)


_sizes = lru_cache(1)(angular_sizes)


def _above(bench: Bench, cut: float) -> Array:
    kept = _sizes(bench.pool) >= cut
    if kept.sum() < 2:
        raise InputError(f"{bench.pool.name} has too few sources of {cut:g}″ or more; lower --at.")
    return kept


def supervised(bench: Bench, labels: float) -> Measured:
    return _scores("supervised", labels, bench.supervised("mirabest", _count(labels)))


def case_a(bench: Bench, labels: float) -> Measured:
    return _scores("MiraBest pool", labels, bench.with_pool("mirabest", _count(labels)))


def case_b(bench: Bench, labels: float) -> Measured:
    run = bench.with_pool("mirabest", _count(labels), bench.pool[_above(bench, SIZE_CUT)])
    return _scores("archive pool", labels, run)


def every_case(bench: Bench, labels: float) -> Measured:
    for case in (supervised, case_a, case_b):
        yield from case(bench, labels)


def label_quality(bench: Bench, kind: str) -> Measured:
    data = "mirabest" if kind == "all" else f"mirabest/{kind}"
    pool = None if data == bench.pool.name else bench.pool
    yield from _scores("supervised", kind, bench.supervised(data, 50, TEST))
    yield from _scores("with the pool", kind, bench.with_pool(data, 50, pool, TEST))


def samples(bench: Bench, cut: float) -> Measured:
    kept = _above(bench, cut)
    for series, rows in ((f"below {cut:g}″", ~kept), (f"{cut:g}″ and above", kept)):
        some = bench.pool[np.random.default_rng(bench.seed).permutation(np.flatnonzero(rows))]
        for image in some[:PICTURES].chunks(1):
            yield Point(series, str(image.ids[0]), ""), (image.read(FIRST).pixels[0], FIRST)


def validation_loss(bench: Bench, labels: float) -> Measured:
    if not bench.recipe.validates:
        raise InputError(f"Recipe {bench.recipe.name} has no validation loss; leave out --recipe.")
    for series, train in (("supervised", bench.supervised), ("fixmatch", bench.with_pool)):
        points = np.array(train("mirabest", int(labels)).history(series)["validation_loss"])
        for part in np.array_split(points, -(-len(points) // EPOCHS_A_POINT)):
            epoch, loss = part.mean(axis=0).tolist()
            yield Point(f"{series}, {labels:g} labels", epoch, "validation loss"), loss


@lru_cache(1)
def _seen_by_baseline(bench: Bench) -> tuple[Scanned, Scanned]:
    """MiraBest and the pool, as the supervised model of every label sees them."""
    from rgkeras.inference.model import load_model
    from rgkeras.inference.scan import scan_all

    model = load_model(bench.supervised("mirabest", None).path)
    return scan_all(model, bench.open("mirabest")), scan_all(model, bench.pool)


def distance(bench: Bench, cut: float) -> Measured:
    known, pool = _seen_by_baseline(bench)
    sets = known.embedding, pool.embedding[_above(bench, cut) & pool.has_pixels]
    yield Point("as published", cut, "Fréchet distance"), frechet_distance(*sets)
    yield Point("less its bias", cut, "Fréchet distance"), unbiased_frechet_distance(*sets)


def nearest_cut(means: Mapping[Point, float]) -> dict[str, float]:
    distances = line(means, "as published", "Fréchet distance")
    return {"cut with the least distance": min(distances, key=distances.__getitem__)}


def predicted_fraction(bench: Bench, cut: float) -> Measured:
    _, pool = _seen_by_baseline(bench)
    kept, is_fri = _above(bench, cut), pool.probabilities.argmax(axis=1) == 0
    for series, rows in (("all", pool.has_pixels), ("status ok", pool.status == Status.OK)):
        yield Point(series, cut, "sources"), np.sum(kept & rows)
        if (kept & rows).any():
            yield Point(series, cut, "predicted share of FRI"), is_fri[kept & rows].mean()


def skewed(images: ImageSet, share: float, seed: int) -> ImageSet:
    """As many of the images as leaves this share of them FRI."""
    random = np.random.default_rng(seed)
    fri, frii = (random.permutation(np.flatnonzero(images.labels == c)) for c in ("FRI", "FRII"))
    if not len(fri) or not len(frii) or share > 1:
        raise InputError(f"{images.name} must have FRI and FRII labels, and --at lie from 0 to 1.")
    total = min(len(fri) / max(share, 1e-9), len(frii) / max(1 - share, 1e-9))
    return images[np.sort([*fri[: round(share * total)], *frii[: round((1 - share) * total)]])]


def imbalance(bench: Bench, share: float) -> Measured:
    run = bench.with_pool("mirabest/confident", 69, skewed(bench.pool, share, bench.seed), TEST)
    return _scores("with the pool", share, run)


def _pearson(name: str, first: Array, second: Array) -> dict[str, float]:
    is_defined = len(first) > 2 and np.ptp(first) and np.ptp(second)
    return {name: np.corrcoef(first, second)[0, 1]} if is_defined else {}


def balance_correlations(means: Mapping[Point, float]) -> dict[str, float]:
    share, accuracy = np.array([*line(means, "with the pool", "accuracy").items()]).T
    balance = 4 * share * (1 - share)
    found: dict[str, float] = {}
    for name, side in (("FRI", share <= 0.5), ("FRII", share >= 0.5)):
        found |= _pearson(f"Pearson R with {name} removed", balance[side], accuracy[side])
    return found


def distance_and_accuracy(bench: Bench, cut: float) -> Measured:
    run = bench.with_pool("mirabest/confident", 65, bench.pool[_above(bench, cut)], TEST)
    yield from _scores("archive pool", cut, run)
    point, value = next(distance(bench, cut))
    yield point._replace(series="archive pool"), value


def distance_correlation(means: Mapping[Point, float]) -> dict[str, float]:
    lines = (line(means, "archive pool", measure) for measure in ("Fréchet distance", "accuracy"))
    return _pearson("Pearson R", *(np.array([*each.values()]) for each in lines))


def _minutes(radio: float, published: float) -> dict[str, float]:
    return {"radio": radio, "tang-fixmatch": published}


_by_labels = partial(Study, sweep="labels", points=LABELS)
_by_cut = partial(Study, sweep="cut in arcseconds", points=CUTS, pool=RGZ)
_all_cases = partial(_by_labels, minutes=_minutes(9, 210), measure=every_case, pool=RGZ)

STUDIES = (
    _by_labels(
        "table4", "Supervised accuracy", _minutes(7, 20), supervised, points=(*LABELS, EVERY_LABEL)
    ),
    _by_labels("table5", "Case A: MiraBest as the pool", _minutes(2, 100), case_a),
    _by_labels("table6", "Case B: an archive as the pool", _minutes(2, 100), case_b, pool=RGZ),
    Study(
        "table7",
        "Fifty Confident or Uncertain labels",
        _minutes(4, 20),
        label_quality,
        "labels drawn from",
        ("all", "confident", "uncertain"),
        pool="mirabest",
    ),
    _by_cut(
        "figure3",
        "Sources below and above the size cut",
        _minutes(0.1, 0.1),
        samples,
        points=(SIZE_CUT,),
        panels=(),
    ),
    _by_cut(
        "figure5",
        "The pool's distance from MiraBest",
        _minutes(2, 8),
        distance,
        panels=("Fréchet distance",),
        conclude=nearest_cut,
    ),
    _all_cases(
        "figure6",
        "Test accuracy and loss",
        panels=("accuracy", "loss"),
        published_in=("table4", "table5", "table6"),
    ),
    _by_labels(
        "figure7",
        "Validation loss during training",
        {"tang-fixmatch": 45},
        validation_loss,
        points=(50, 393),
        panels=("validation loss",),
        across="epoch",
    ),
    _all_cases("figure8", "Calibration on the test set", panels=("calibration error",)),
    _by_cut(
        "figure9",
        "What the size cut leaves",
        _minutes(2, 8),
        predicted_fraction,
        panels=("sources", "predicted share of FRI"),
    ),
    Study(
        "figure10",
        "A lopsided pool",
        _minutes(5, 35),
        imbalance,
        "share of FRI in the pool",
        (0.05, 0.25, 0.5, 0.75, 0.95),
        pool="mirabest/confident",
        conclude=balance_correlations,
    ),
    _by_cut(
        "figure11",
        "Accuracy against the pool's distance",
        _minutes(7, 45),
        distance_and_accuracy,
        across="Fréchet distance",
        conclude=distance_correlation,
    ),
)
