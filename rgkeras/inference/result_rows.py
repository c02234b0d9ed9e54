"""The table that `predict` gives: a row an image, or a row for each of a catalogue's."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rgkeras.data.image_set import SOURCE_COLUMNS, ImageSet, Rows, Texts, for_members
from rgkeras.data.radio.mosaics import MosaicReader
from rgkeras.inference.answers import Answers
from rgkeras.inference.scan import Scanned
from rgkeras.tables.columns import Table, beside

_CHUNK = 4096


class ResultRows:
    """Puts answers beside the images' ids and columns.

    Attributes:
        lists_members: Whether the rows are a catalogue's, several of which may share an answer.
        ours: The names of the columns that are not the user's.
    """

    def __init__(
        self, images: ImageSet, classes: Sequence[str], per_source: bool, keep_columns: bool
    ) -> None:
        self.images, self.classes, members = images, classes, images.members
        self.lists_members = not per_source and members is not None and members.is_listed.any()
        always = members is None and (images.table is not None or "crs" in images.columns)
        self._keep = keep_columns or always
        if members is not None and self.lists_members:
            places = images.member_places()
            self._listed = np.flatnonzero(members.is_listed & ((places >= 0) | ~members.is_real))
            self._places = places[self._listed]
        none = np.empty(0, np.intp)
        self.ours = set(self._ours(Answers(0, classes)[none], images.ids[none], none))
        if members is None and images.table is None:
            self.ours |= images.columns.keys() & {"ra", "dec"}  # From the cutouts' headers.

    def __len__(self) -> int:
        return len(self._listed if self.lists_members else self.images)

    def tables(self, chunks: Iterable[Scanned], answers: Answers) -> Iterator[Table]:
        """Chunks of rows. For members, `answers` must be whole once `chunks` has been read."""
        done = 0
        for scanned in chunks:
            if not self.lists_members:
                places = np.arange(done, done := done + len(scanned.status))
                images = self.images[places]
                theirs = _own_columns(images) if self._keep else {}
                yield beside(self._ours(scanned, images.ids, places), theirs)
        if self.lists_members and (members := self.images.members):
            for start in range(0, len(self), _CHUNK):
                rows, places = (
                    each[start : start + _CHUNK] for each in (self._listed, self._places)
                )
                theirs = {name: values[rows] for name, values in members.table.items()}
                yield beside(self._ours(answers[places], members.ids[rows], places), theirs)

    def _ours(self, scanned: Scanned, ids: Texts, places: Rows) -> Table:
        names = SOURCE_COLUMNS if self.images.members else ()
        sources = {name: for_members(self.images.columns[name], places) for name in names}
        return scanned.columns(self.classes, ids) | sources


def _own_columns(images: ImageSet) -> Table:
    """For a source, those of its brightest component."""
    if not (isinstance(reader := images.reader, MosaicReader) and (survey := reader.survey)):
        return images.own_columns
    rows = survey.summary.brightest[images.rows]
    return {name: values[rows] for name, values in survey.members.table.items()}
