"""The one type that every reader returns and every command takes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from rgkeras.arrays import class_order
from rgkeras.data.point_sources import is_point_source
from rgkeras.data.preparation import Preparation
from rgkeras.display import summary_html
from rgkeras.tables.columns import listed
from rgkeras.wording import for_python

Pixels = NDArray[np.uint8]
Rows = NDArray[np.intp]
Texts = NDArray[np.str_]
LabelType = Literal["text", "int", "float", "bool"]

UNLABELLED = ""
# Among the `columns` of a set of radio sources.
SOURCE_COLUMNS = (
    *("source", "source_ra", "source_dec", "source_size", "source_flux", "source_snr"),
    *("components", "join_certainty"),
)


class Status(StrEnum):
    """`ok`, or why an image gets no label."""

    OK = "ok"
    UNREADABLE = "unreadable"
    OFF_MAP = "off_map"
    BLANK = "blank"
    EDGE = "edge"
    UNRESOLVED = "unresolved"
    TOO_LARGE = "too_large"
    BEAM_MISMATCH = "beam_mismatch"
    UNFAMILIAR = "unfamiliar"


WITHOUT_PIXELS = (Status.UNREADABLE, Status.OFF_MAP, Status.BLANK)


class Prepared(NamedTuple):
    """Images as a model takes them.

    Attributes:
        pixels: (images, size, size, bands); zeros where the status is one of `WITHOUT_PIXELS`.
        status: One `Status` an image, of dtype "U16".
        problems: A line for each unreadable image, naming the file and the cause.
    """

    pixels: Pixels
    status: Texts
    problems: tuple[str, ...] = ()

    @property
    def has_pixels(self) -> NDArray[np.bool_]:
        return ~np.isin(self.status, WITHOUT_PIXELS)


def with_radio_status(prepared: Prepared, preparation: Preparation) -> Prepared:
    """Give `blank` and `unresolved` to the images that their reader found `ok`."""
    status, beam, scale = prepared.status.astype("U16"), preparation.beam, preparation.pixel_scale
    beam_pixels = beam and scale and not preparation.knows_point_sources and beam / scale
    for at in np.flatnonzero(status == Status.OK):
        image = prepared.pixels[at, ..., 0]
        if image.min() == image.max():
            status[at], image[:] = Status.BLANK, 0
        elif beam_pixels and is_point_source(image, beam_pixels):
            status[at] = Status.UNRESOLVED
    return prepared._replace(status=status)


class Reader(Protocol):
    """Where an image set's pixels come from. Readers can be pickled, and open files lazily."""

    def preparation(self, rows: Rows) -> Preparation:
        """The preparation that suits a new model of these images."""

    def read(self, rows: Rows, preparation: Preparation) -> Prepared:
        """Prepare these images. One bad file gets a status; a bad request raises `InputError`."""

    def fingerprint(self) -> str:
        """Cheap text that changes whenever the pixels might have, for resuming a bulk job."""


def read_rows(reader: Reader, rows: Rows, preparation: Preparation) -> Prepared:
    """Prepare the images. Empty ones and point sources are told here, for all radio readers."""
    prepared = reader.read(rows, preparation)
    return with_radio_status(prepared, preparation) if preparation.kind == "radio" else prepared


@dataclass(frozen=True, eq=False)
class Members:
    """A catalogue's rows, where each image is a source that has one or more of them.

    Attributes:
        table: Their columns, as they were read or measured.
        rows: The reader's row for each one's source.
        is_listed: Whether it is to have a row of its own in results. None of those found in an
            image is: their results have a row a source.
        is_real: False for a sidelobe. No image stands for it, and in results it is `blank`.
    """

    ids: Texts
    table: Mapping[str, NDArray[Any]]
    rows: Rows
    is_listed: NDArray[np.bool_]
    is_real: NDArray[np.bool_]


def for_members(values: NDArray[Any], places: Rows) -> NDArray[Any]:
    """A column of sources at their `member_places`. For no source it is blank, NaN or zero."""
    spread = values[places]
    spread[places < 0] = {"U": "", "f": np.nan}.get(values.dtype.kind, 0)
    return spread


@dataclass(frozen=True, eq=False, repr=False)
class ImageSet:
    """Images with ids and, for some, labels. Pixels are read only when asked for.

    Attributes:
        name: What the user called the data.
        reader: The source of pixels.
        rows: The reader's row for each image.
        ids: Unique and stable names.
        labels: Class names; `UNLABELLED` where there is none.
        columns: Other values, one an image. `ra` and `dec` (degrees) and `size` (arcseconds) have
            those names wherever they are known.
        groups: Images with equal values here must stay on one side of any split.
        notes: What every result must say about this data, such as "simulated".
        licence: The data's terms and credit, where known.
        table: The catalogue that listed the images, as it was read, with the reader's rows. None
            where rows were joined: it is then the `members`' alone.
        members: The components, if the images are sources that were joined from some.
        if_blank: What to tell the user if any image turns out to be `blank`.
        picked: How each came to be labelled, in lower case, such as "random" or "suggested".
            Blank where nothing says, and where there is no label.
        is_test: Whether it lies in a folder that sets test images apart.
        is_of_points: Each image stands for the pixel at its centre; see `rgkeras.data.maps`.
        label_type: What the labels were, if they came from Python. Here they are always text.
    """

    name: str
    reader: Reader
    rows: Rows
    ids: Texts
    labels: Texts
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    groups: NDArray[Any] | None = None
    notes: tuple[str, ...] = ()
    licence: str = ""
    table: Mapping[str, NDArray[Any]] | None = None
    members: Members | None = None
    if_blank: str = ""
    picked: Texts = field(default_factory=lambda: np.array(""))
    is_test: NDArray[np.bool_] = field(default_factory=lambda: np.array(False))
    label_type: LabelType = "text"
    is_of_points: bool = False

    def __post_init__(self) -> None:
        for name in ("picked", "is_test"):
            object.__setattr__(self, name, np.broadcast_to(getattr(self, name), len(self)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: int | slice | NDArray[Any]) -> Self:
        chosen = chosen if isinstance(chosen, slice) else np.atleast_1d(chosen)
        return replace(
            self,
            rows=self.rows[chosen],
            ids=self.ids[chosen],
            labels=self.labels[chosen],
            columns={name: values[chosen] for name, values in self.columns.items()},
            groups=None if self.groups is None else self.groups[chosen],
            picked=self.picked[chosen],
            is_test=self.is_test[chosen],
        )

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.noun} of {self.name}, {self.is_labelled.sum():,} labelled>"

    def _repr_html_(self) -> str:
        counts = Counter(self.labels.tolist())
        facts = {
            "labelled": listed([f"{name}: {counts[name]:,}" for name in self.classes], 12),
            "unlabelled": counts[UNLABELLED] and f"{counts[UNLABELLED]:,}",
            "ids": listed(self.ids, 3),
            "columns": listed(list(self.columns), 12),
            "licence": self.licence,
        }
        return summary_html(
            f"{len(self):,} {self.noun} of {self.name}", facts, map(for_python, self.notes)
        )

    def with_note(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    @property
    def title(self) -> str:
        return f"{self.name} ({'; '.join(self.notes)})" if self.notes else self.name

    @property
    def noun(self) -> str:
        """What a count of these is a count of."""
        return "points" if self.is_of_points else "images" if self.members is None else "sources"

    def member_places(self) -> Rows:
        """For each member, its source's place here: -1 for a sidelobe, or if that was left out."""
        assert self.members is not None
        places = np.full(self.members.rows.max(initial=0) + 1, -1)
        places[self.rows] = np.arange(len(self))
        return places[self.members.rows]

    def places_of(self, ids: Texts) -> Rows:
        """Of the image with each id, or of the source with such a component; -1 for none."""
        names = self.ids if self.members is None else self.members.ids
        places = np.arange(len(self)) if self.members is None else self.member_places()
        wanted = set(ids.tolist())
        found = {name: at for at, name in enumerate(map(str, names)) if name in wanted}
        return np.array([places[found[name]] if name in found else -1 for name in ids], np.intp)

    @property
    def positions(self) -> dict[str, NDArray[Any]]:
        """`ra` and `dec`, or `lon` and `lat`, if they are known."""
        pairs = (pair for pair in (("lon", "lat"), ("ra", "dec")) if self.columns.keys() >= {*pair})
        return {name: self.columns[name] for name in next(pairs, ())}

    @property
    def own_columns(self) -> Mapping[str, NDArray[Any]]:
        """The columns to write beside results: a catalogue's own, unchanged and with no others."""
        if self.table is None:
            return self.columns
        return {name: values[self.rows] for name, values in self.table.items()}

    @property
    def is_labelled(self) -> NDArray[np.bool_]:
        return self.labels != UNLABELLED

    @property
    def classes(self) -> tuple[str, ...]:
        return class_order(self.labels[self.is_labelled])

    def preparation(self) -> Preparation:
        return self.reader.preparation(self.rows)

    def read(self, preparation: Preparation) -> Prepared:
        return read_rows(self.reader, self.rows, preparation)

    def chunks(self, size: int) -> Iterator[Self]:
        return (self[start : start + size] for start in range(0, len(self), size))
