"""A contact sheet of search results."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from rgkeras.data.image_set import Pixels
from rgkeras.report.html import write_page
from rgkeras.report.pictures import for_display
from rgkeras.report.run_report import Card
from rgkeras.search.indexing import reopen_source
from rgkeras.search.store import Store
from rgkeras.tables.columns import Table

MOST_SHOWN = 500


def write_sheet(path: Path, results: Table, store: Store) -> None:
    shown = {name: values[:MOST_SHOWN].tolist() for name, values in results.items()}
    preparation = store.model.preparation
    pictures: dict[str, Pixels] = {}
    sources = store.lookup(shown["id"], "data", "options")
    for source in set(sources.values()):
        images = reopen_source(store, *source)
        names = np.array([name for name in sources if sources[name] == source])
        if (here := (places := images.places_of(names)) >= 0).any():
            pixels = images[places[here]].read(preparation).pixels
            pictures.update(zip(names[here], for_display(pixels, preparation), strict=True))
    gone, groups = np.zeros((8, 8, 3), np.uint8), defaultdict(list)
    for query, rank, name, score in zip(*shown.values(), strict=True):
        groups[query].append(Card(pictures.get(name, gone), name, f"{rank}. score {score:.2f}"))
    write_page(path, "search.html", title=f"Search in {store.folder.name}", groups=groups)
