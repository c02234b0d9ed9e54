"""The images that the page may show: those of DATA that are in the index, and no others."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import SOURCE_COLUMNS, ImageSet, Pixels, Status, Texts
from rgkeras.errors import InputError
from rgkeras.search.index import Index
from rgkeras.tables.columns import texts, unit_of

_MOST_TRIED = 200_000


class Archive:
    def __init__(self, images: ImageSet, index: Index) -> None:
        self.images, self.index, self.model = images, index, index.store.model
        self._order = np.argsort(images.ids)

    def _places(self, ids: Texts) -> Array:
        at = np.searchsorted(self.images.ids, ids.astype(self.images.ids.dtype), sorter=self._order)
        return self._order[np.minimum(at, len(self._order) - 1)]

    def holds(self, ids: Texts) -> Array:
        return self.images.ids[self._places(ids)] == ids

    def image(self, name: str) -> ImageSet:
        found = self.images[self._places(np.array([name]))]
        if found.ids[0] != name:
            raise InputError(f"The archive has no image {name}.")
        return found

    def pixels(self, name: str) -> Pixels:
        return self.image(name).read(self.model.preparation).pixels[0]

    def facts(self, name: str) -> dict[str, Any]:
        """Its position and catalogue values, as text."""
        image = self.image(name)
        columns = {**image.columns, **image.own_columns}
        if (members := image.members) is not None:  # A source is named after its brightest row.
            row = np.flatnonzero(members.rows == image.rows[0])
            row = row[members.ids[row] == name]
            columns = {key: image.columns[key] for key in SOURCE_COLUMNS}
            columns |= {key: values[row] for key, values in members.table.items()}
        cells = {key: (_cell(values), unit_of(values)) for key, values in columns.items()}
        return {key: f"{text} {unit}".strip() for key, (text, unit) in cells.items() if text}

    def vectors(self, ids: Iterable[str]) -> tuple[Texts, Array]:
        """Of those ids that are here."""
        names = np.array(list(ids), str)
        rows = self.index.store.rows(names)
        here = (rows >= 0) & self.holds(names)
        return names[here], self.index.vectors(rows[here])

    def sample(self, count: int, random: np.random.Generator) -> Texts:
        """Images that a model could label, in random order. So point sources are passed over."""
        order = random.choice(len(self.images), min(len(self.images), _MOST_TRIED), replace=False)
        found: list[str] = []
        for start in range(0, len(order), 2 * count):
            ids = self.images.ids[order[start : start + 2 * count]].tolist()
            status = self.index.store.lookup(ids, "status")
            found += [name for name in ids if status.get(name) == (Status.OK,)]
            if len(found) >= count:
                break
        return np.array(found[:count], str)


def _cell(values: Array) -> str:
    if values.ndim > 1:
        return ""
    return str(texts(values.round(6) if values.dtype.kind == "f" else values)[0])
