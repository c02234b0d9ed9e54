"""How good the search is: precision at 10, and how much of a rare class feedback finds.

    python benchmarks/search_quality.py precision --data DIR --seeds 0

It reuses the featurisers of radio.py and earth.py.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from seeds import main

from rgkeras import api
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import open_data
from rgkeras.inference.model import load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.labelling import advice
from rgkeras.labelling.archive import Archive
from rgkeras.labelling.record.decisions import Decisions
from rgkeras.labelling.record.log import SEARCHES, Author, Log
from rgkeras.recipes.earth.recipe import Earth
from rgkeras.search.index import Index
from rgkeras.search.store import Store
from rgkeras.training.sets.inputs import read_inputs

Rows = Iterator[tuple[str, str, float]]

UC_MERCED = "ucmerced_landuse:train+validation+test"
KEPT, DECISIONS, ROUND, EXAMPLES = 20, 40, 5, 5


def indexed(out: Path, name: str, model: Path, images: ImageSet) -> Index:
    api.index(model, images, out / f"index-{name}")
    return Index(Store(out / f"index-{name}"))


def earth_featuriser(out: Path, data: Path) -> Path:
    api.pretrain("ucmerced_landuse", out / "earth-featuriser", manual_dir=data)
    return out / "earth-featuriser"


def precision(out: Path, seed: int, data: Path) -> Rows:
    """Each image is a query among all the others. No featuriser has seen the test images."""
    for name, model, spec in (
        ("UC Merced, earth", earth_featuriser(out, data), UC_MERCED),
        ("UC Merced, celestial", out / f"celestial-{seed}", UC_MERCED),
        ("MiraBest, radio", out / f"featuriser-{seed}", "mirabest:train+test"),
    ):
        images = open_data(spec, manual_dir=data)
        index = indexed(out, model.name, model, images)
        tested = open_data(f"{spec.split(':')[0]}:test", manual_dir=data).ids
        class_of = np.vectorize(dict(zip(images.ids, images.labels, strict=True)).get)
        for suffix, plain in (("", False), (", --plain", True)):
            found = api.search(index, images.ids.tolist(), 11, plain=plain)
            right, others = (
                class_of(found["id"]) == class_of(found["query"]),
                found["id"] != found["query"],
            )
            yield name, f"all queries{suffix}", right[others].mean()
            yield (
                name,
                f"test queries{suffix}",
                right[others & np.isin(found["query"], tested)].mean(),
            )


def feedback(out: Path, seed: int, data: Path) -> Rows:
    """The page's own ranking, with the true labels as decisions, in rounds of five.

    The example is one of the class's images that were thinned out, and is not counted as found.
    """
    from rgkeras.recipes.earth.trainer import EarthTrainer

    model, images = load_model(earth_featuriser(out, data)), open_data(UC_MERCED, manual_dir=data)
    stored, random = (
        read_inputs(images, (), None, model.preparation).data,
        np.random.default_rng(seed),
    )
    trainer = EarthTrainer(Earth(), model.preparation, RunFolder(model.folder), seed)
    for name in images.classes:
        dropped = random.permutation(np.flatnonzero(images.labels == name))[KEPT:]
        kept = np.delete(np.arange(len(images)), dropped)
        wanted = set(images.ids[kept][images.labels[kept] == name].tolist())
        with tempfile.TemporaryDirectory() as folder:
            # As `label` would do, from the backbone's cache: whiten for this archive, and index.
            trainer.run = RunFolder(Path(folder))
            trainer.pretrain(stored.subset(kept), probe=stored.subset(kept[:2]))
            vectors, store = trainer.embed(stored), Store.for_model(Path(folder, "index"), model)
            entries = [(images.ids[row], b"", "ok", vectors[row]) for row in kept]
            store.put(store.source("null", "{}", ""), entries)
            archive = Archive(images[kept], Index(store))
            for example in vectors[dropped[:EXAMPLES]]:
                alone = store.ids(archive.index.nearest(example, DECISIONS)).tolist()
                yield "found", "by the cosine alone", len(wanted & set(alone)) / KEPT
                yield "found", "with feedback", approved(archive, example, wanted) / KEPT


def approved(archive: Archive, example: np.ndarray, wanted: set[str]) -> int:
    decisions = Decisions(Log(Path(":memory:")))
    search = decisions.add(Author(), SEARCHES, "rare")
    for _ in range(DECISIONS // ROUND):
        for name in advice.to_find(archive, decisions.ledger.of(search), [example], 0)[:ROUND]:
            decisions.decide(Author(), search, int(name in wanted), {name: None}, "searched")
    return len(wanted & decisions.ledger.of(search).keys())


if __name__ == "__main__":
    main(__doc__, precision, feedback)
