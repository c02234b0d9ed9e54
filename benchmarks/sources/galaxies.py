"""From FIRST's rows, or its fields alone, to the class of each of MiraBest's training galaxies.

    python benchmarks/sources/galaxies.py five_fold --data DIR --seeds 0 1 2

A galaxy's rows are those within 0.6 of its size plus 6″ of its host, or 10″ for sources found in an
image, and its answer is that of the brightest. Hosts' positions serve only to say so. The centring
network and each head are fitted again for each fold, without that fold's hosts and labels. The
featurisers see no label, so each is made once a seed: on MiraBest's cutouts, held-out ones too, for
the models that learn from those, and on the catalogue's sources for the others. The shipped
featuriser is the same for every seed.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import train_centring
from astropy.io import fits
from first_fields import Fields
from scipy.ndimage import gaussian_filter
from train_shipped import HEAD

from rgkeras import api
from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet, Prepared
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST, Preparation
from rgkeras.data.radio import centring
from rgkeras.data.sky import ARCSECOND
from rgkeras.parallel import in_order
from rgkeras.recipes import named_recipe
from rgkeras.tables.files import write_table

sys.path.append(str(Path(__file__).parents[1]))
from seeds import main

FOLDS, WIDE_BEAM, LARGE = 5, 15, 45
ROWS, ALONE, SMOOTHED = "FIRST's rows and the fields", "The fields alone", "The fields at 15″"
Scores = Iterator[tuple[str, str, float]]


@dataclass(frozen=True, eq=False)
class AlreadyCut:
    pixels: Array
    status: Array

    def preparation(self, rows: Array) -> Preparation:
        return FIRST

    def read(self, rows: Array, preparation: Preparation) -> Prepared:
        return Prepared(self.pixels[rows], self.status[rows])


class Input(NamedTuple):
    """`own` has each galaxy's rows, brightest first, as places among the sources; -1 for none."""

    sources: ImageSet
    own: list[Array]

    @property
    def brightest(self) -> Array:
        return np.array([each[0] if len(each) else -1 for each in self.own])


def smoothed_fields(fields: Fields, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name in fields.hosts.field[fields.hosts.size_arcsec > LARGE]:
        if not (path := folder / name.removesuffix(".fz")).exists():
            pixels, header = fits.getdata(fields.folder / name, header=True)
            wide = gaussian_filter(
                np.nan_to_num(pixels), (WIDE_BEAM**2 - 5.4**2) ** 0.5 / 1.8 / 2.355
            )
            header.update(BMAJ=WIDE_BEAM / 3600, BMIN=WIDE_BEAM / 3600)
            fits.writeto(
                path, np.where(np.isnan(pixels), np.nan, wide) * (WIDE_BEAM / 5.4) ** 2, header
            )
    return folder


@cache
def inputs(out: Path, data: Path) -> tuple[Fields, Array, dict[str, Input]]:
    """Every source is cut once, and centred by weights that never saw the nearest galaxy's host."""
    fields = Fields(data)
    fold = np.random.default_rng(0).permutation(len(fields.hosts)) % FOLDS
    weights = cache(lambda held: train_centring.fit(cases(), fold != held))
    cases, found = cache(lambda: train_centring.cases_of(fields)), {}
    for number, name in enumerate((ROWS, ALONE, SMOOTHED)):
        if not (kept := out / f"cut-{number}.npz").exists():
            if name == ROWS:
                sources = fields.catalogue()
                places = sources.member_places()
                own = [places[rows] for rows in fields.rows_in(sources)]
            else:
                folder = fields.folder if name == ALONE else smoothed_fields(fields, out / "15")
                sources = open_data(folder, mosaic=True)
                own = fields.near(
                    *(sources.columns[key] for key in ("ra", "dec", "source_flux")), 10
                )
            pixels, status = (
                np.zeros((len(sources), *FIRST.shape), "u1"),
                np.empty(len(sources), "U16"),
            )
            preparation = named_recipe("radio").adapt(FIRST)
            for held in range(FOLDS):
                rows = np.flatnonzero(fold[fields.nearest(sources)[1]] == held)
                with mock.patch.object(centring, "_weights", return_value=weights(held)):
                    parts = in_order(
                        lambda part, p=preparation: part.read(p), sources[rows].chunks(64)
                    )
                    pixels[rows], status[rows] = map(
                        np.concatenate, [*zip(*parts, strict=True)][:2]
                    )
            out.mkdir(parents=True, exist_ok=True)
            ends = np.cumsum([len(each) for each in own])
            np.savez_compressed(
                kept, pixels=pixels, status=status, own=np.concatenate(own), ends=ends
            )
        with np.load(kept) as stored:
            reader, rows = (
                AlreadyCut(stored["pixels"], stored["status"]),
                np.arange(len(stored["status"])),
            )
            sources = ImageSet(name, reader, rows, rows.astype(str), np.full(len(rows), ""))
            found[name] = Input(sources, np.split(stored["own"], stored["ends"][:-1]))
    return fields, fold, found


def models(out: Path, seed: int, data: Path, held: int) -> Iterator[tuple[str, str, Path]]:
    """Each row's title, its input, and a model that has seen no label of this fold."""
    fields, fold, given = inputs(out, data)
    cutouts = open_data("mirabest", manual_dir=data)
    apart, galaxy = fields.nearest(cutouts)
    others = cutouts[(apart < 10 * ARCSECOND) & (fold[galaxy % len(fold)] != held)]
    api.pretrain(cutouts, default := out / f"featuriser-{seed}", seed=seed)
    for recipe, featuriser, settings in (("shipped", "mirabest", HEAD), ("default", default, {})):
        run = out / f"{recipe}-{seed}-{held}"
        api.train(others, run, start_from=featuriser, seed=seed, settings=settings)
        yield from ((f"{name}, {recipe}", name, run) for name in given)

    sources, brightest = given[ROWS].sources, given[ROWS].brightest
    api.pretrain(sources, featuriser := out / f"catalogue-{seed}", seed=seed)
    known, labels = (fold != held) & (brightest >= 0), np.full(len(sources), "", "U4")
    labels[brightest[known]] = fields.hosts.label[known]
    for title, budget in (("all", {}), ("50 chosen", {"labels": 50, "choose": True})):
        run = out / f"{title}-{seed}-{held}"
        api.train(replace(sources, labels=labels), run, start_from=featuriser, seed=seed, **budget)
        yield f"Trained on the rows and fields, {title} labels", ROWS, run


def five_fold(out: Path, seed: int, data: Path) -> Scores:
    fields, fold, given = inputs(out, data)
    truth = fields.hosts.label.to_numpy(str)
    answers: dict[str, Array] = {}
    for held in range(FOLDS):
        for title, name, run in models(out, seed, data, held):
            kept = answers.setdefault(title, np.zeros((len(truth), 3), object))
            own = [given[name].own[galaxy] for galaxy in np.flatnonzero(fold == held)]
            wanted = np.setdiff1d(np.concatenate(own), [-1])
            rows = api.predict(run, given[name].sources[wanted])
            kept[fold == held] = [answer(rows, wanted, places) for places in own]

    for title, kept in answers.items():
        likeliest, label, labelled = kept.T
        if title.startswith(SMOOTHED):
            is_large = fields.hosts.size_arcsec > LARGE
            yield title, "right label, over 45″", np.mean((label == truth)[is_large])
            yield title, "no label", np.mean(label[is_large] == "")
            continue
        recalls = {name: np.mean(likeliest[truth == name] == name) for name in ("FRI", "FRII")}
        yield title, "balanced accuracy", np.mean(list(recalls.values()))
        yield from ((title, name, recall) for name, recall in recalls.items())
        yield title, "no label", np.mean(label == "")
        if title.startswith(ALONE):
            yield title, "labelled once", np.mean(labelled == 1)


def answer(rows: dict[str, Array], wanted: Array, places: Array) -> tuple[str, str, int]:
    """The brightest's likeliest class and its label; and how many of the sources have a label."""
    if not len(places) or places[0] < 0:
        return "", "", 0
    at = np.searchsorted(wanted, places[places >= 0])
    chance = rows["p_FRII"][at[0]]
    likeliest = "" if np.isnan(chance) else "FRII" if chance > 0.5 else "FRI"
    return likeliest, rows["label"][at[0]], int(np.sum(rows["label"][np.unique(at)] != ""))


def share(out: Path, seed: int, data: Path) -> Scores:
    """What `diagnose` makes of a catalogue of the galaxies' rows alone, with each fold's model."""
    fields, fold, _ = inputs(out, data)
    sources, estimates = fields.catalogue(), []
    own = fields.rows_in(sources)
    for held in range(FOLDS):
        rows = np.unique(np.concatenate([own[galaxy] for galaxy in np.flatnonzero(fold == held)]))
        write_table(out / "rows.csv", [{n: v[rows] for n, v in sources.members.table.items()}])
        found = api.diagnose(out / f"shipped-{seed}-{held}", out / "rows.csv", image=fields.folder)
        estimates.append(found["class_fractions"]["FRII"]["estimate"])
    yield "FRII share", "estimated", np.mean(estimates)
    yield "FRII share", "true", np.mean(fields.hosts.label == "FRII")


if __name__ == "__main__":
    main(__doc__, five_fold, share)
