"""A contact sheet of search results."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from rgkeras.data.image_set import Pixels
from rgkeras.inference.scan import CHUNK
from rgkeras.report.html import write_page
from rgkeras.report.pictures import for_display
from rgkeras.report.run_report import Card
from rgkeras.search.indexing import reopen_source
from rgkeras.search.store import Store
from rgkeras.tables.columns import Table

MOST_SHOWN, FEWEST_A_QUERY = 2000, 3


def write_sheet(path: Path, results: Table, store: Store) -> None:
    """Every query is drawn. If they have many results in all, each shows only its best."""
    most = max(MOST_SHOWN // max(np.sum(results["rank"] == 1), 1), FEWEST_A_QUERY)
    shown = {name: values[results["rank"] <= most].tolist() for name, values in results.items()}
    preparation = store.model.preparation
    pictures: dict[str, Pixels] = {}
    sources = store.lookup(shown["id"], "data", "options")
    for source in set(sources.values()):
        images = reopen_source(store, *source)
        names = np.array([name for name in sources if sources[name] == source])
        here = (places := images.places_of(names)) >= 0
        chunks = (chunk.read(preparation).pixels for chunk in images[places[here]].chunks(CHUNK))
        drawn = (picture for pixels in chunks for picture in for_display(pixels, preparation))
        pictures.update(zip(names[here], drawn, strict=True))
    gone, groups = np.zeros((8, 8, 3), np.uint8), defaultdict(list)
    for query, rank, name, score in zip(*shown.values(), strict=True):
        caption = f"{rank}. score {score:.2f}{'' if name in pictures else ', no longer there'}"
        groups[query].append(Card(pictures.get(name, gone), name, caption))
    title, totals = f"Search in {store.folder.name}", Counter(results["query"].tolist())
    write_page(path, "search.html", title=title, groups=groups, totals=totals)
