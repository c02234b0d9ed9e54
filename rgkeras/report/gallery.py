"""A page of predictions to look through: by class, least sure first, beside labelled examples."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgkeras import __version__, provenance
from rgkeras.data.image_set import WITHOUT_PIXELS, ImageSet, Pixels, Rows, Status
from rgkeras.data.radio.mosaics import MosaicReader
from rgkeras.inference.answers import Answers
from rgkeras.inference.model import Model
from rgkeras.parallel import in_order
from rgkeras.report.overlay import Overlay, overlay
from rgkeras.report.pictures import for_display, thumbnail
from rgkeras.tables.columns import unit_of

PAGE_SUFFIXES = (".html", ".htm")
MOST_CARDS = 600
_MOST_FLAGGED, _MOST_WITHOUT_PIXELS = 48, 12  # Of one status.
_EXAMPLES = 3
_WIDEST_PICTURE = 256
_REASONS = {
    Status.UNFAMILIAR: "Unlike the images that the model was trained on.",
    Status.EDGE: "Partly off the image, or on missing pixels.",
    Status.TOO_LARGE: "Larger than the model can take in.",
    Status.BEAM_MISMATCH: "The beam is too wide for the model.",
    Status.UNRESOLVED: "Too few beams across to have a shape.",
    Status.BLANK: "There is nothing to see.",
    Status.OFF_MAP: "On none of the mosaics.",
    Status.UNREADABLE: "They could not be read.",
}


class Example(NamedTuple):
    """A labelled image: its row in the model's reference, and its cosine to the card's image."""

    row: int
    label: str
    likeness: float


class Card(NamedTuple):
    id: str
    facts: dict[str, str]
    likeliest: str = ""
    probability: float = 0
    picture: Pixels | bytes | None = None
    overlay: Overlay | None = None
    examples: tuple[Example, ...] = ()


class Section(NamedTuple):
    """A class; or a status, which has a `reason`."""

    name: str
    reason: str
    total: int
    cards: list[Card]


def write_gallery(path: Path, images: ImageSet, model: Model, answers: Answers) -> None:
    """At most `MOST_CARDS` are shown. Those are read and run again, to find their examples."""
    from rgkeras.report.html import write_page

    groups = [(name, "", answers.least_sure_first(Status.OK, name)) for name in model.classes]
    groups += [(name, why, answers.least_sure_first(name)) for name, why in _REASONS.items()]
    groups = [group for group in groups if len(group[2])]
    wanted = [
        min(len(places), _MOST_WITHOUT_PIXELS if name in WITHOUT_PIXELS else _MOST_FLAGGED)
        if reason
        else len(places)
        for name, reason, places in groups
    ]
    most = _fair_share(wanted)
    sections = [
        Section(name, reason, len(places), _cards(images, model, answers, places[: min(n, most)]))
        for (name, reason, places), n in zip(groups, wanted, strict=True)
    ]
    cards = [card for section in sections for card in section.cards]
    write_page(
        path,
        "gallery.html",
        title=f"{images.noun.capitalize()} classified by {model.name}",
        images=images,
        model=model,
        sections=sections,
        shown=len(cards),
        example_rows=sorted({example.row for card in cards for example in card.examples}),
        has_overlays=any(card.overlay for card in cards),
        version=__version__,
        command=provenance.command(),
    )


def _fair_share(wanted: list[int]) -> int:
    """The most that one section may show, so that all together fit. Each shows at least one."""
    fitting = (n for n in range(MOST_CARDS, 0, -1) if np.minimum(wanted, n).sum() <= MOST_CARDS)
    return next(fitting, 1)


def _cards(images: ImageSet, model: Model, answers: Answers, places: Rows) -> list[Card]:
    def some_cards(some: Rows) -> list[Card]:
        chosen, probabilities = images[some], answers[some].probabilities
        cards = [Card(name, known_facts(chosen, at)) for at, name in enumerate(chosen.ids.tolist())]
        if np.isnan(probabilities).all():
            return cards
        pixels = chosen.read(model.preparation).pixels
        pictures = for_display(pixels, model.preparation)
        is_radio = model.preparation.kind == "radio"
        return [
            card._replace(
                likeliest=model.classes[chances.argmax()],
                probability=float(chances.max()),
                picture=picture if is_radio else thumbnail(picture, _WIDEST_PICTURE, 85),
                examples=examples,
            )
            for card, chances, picture, examples in zip(
                cards, probabilities, pictures, _examples(model, pixels), strict=True
            )
        ]

    parts = (places[start : start + 32] for start in range(0, len(places), 32))
    cards = [card for some in in_order(some_cards, parts) for card in some]
    if not isinstance(reader := images.reader, MosaicReader):
        return cards
    for at, row in enumerate(images.rows[places].tolist()):  # A WCS is not safe in threads.
        if cards[at].picture is not None and (seen := reader.cut(row, model.preparation)):
            cards[at] = cards[at]._replace(overlay=overlay(*seen, reader.components_of(row)))
    return cards


def _examples(model: Model, pixels: Pixels) -> Iterator[tuple[Example, ...]]:
    reference = model.reference
    likeness, rows = reference.nearest_labelled(model.run(pixels).embedding, _EXAMPLES)
    for its_rows, its_likeness in zip(rows.tolist(), likeness.tolist(), strict=True):
        yield tuple(map(Example, its_rows, reference.labels[its_rows].tolist(), its_likeness))


def known_facts(images: ImageSet, at: int) -> dict[str, str]:
    """The position, and what is known of a source."""

    def known(*names: str) -> list[float]:
        columns = [images.columns.get(name, np.array("")) for name in names]
        is_known = all(each.dtype.kind in "fi" and np.isfinite(each[at]) for each in columns)
        return [float(each[at]) for each in columns] if is_known else []

    facts = {}
    if place := known("ra", "dec"):
        facts["RA, Dec"] = "{:.4f}° {:+.4f}°".format(*place).replace("-", "−")
    elif "crs" in images.columns and (place := known("lon", "lat")):
        facts["Lon, lat"] = "{:.4f}° {:.4f}°".format(*place).replace("-", "−")
    if images.members is None:
        return facts
    if size := known("source_size"):
        facts["Size"] = f"{size[0]:,.0f}″"
    if flux := known("source_flux"):
        digits = np.format_float_positional(flux[0], 3, unique=False, fractional=False, trim="-")
        facts["Flux"] = f"{digits} {unit_of(images.columns['source_flux'])}".strip()
    facts["Components"] = str(images.columns["components"][at])
    if certainty := known("join_certainty"):
        facts["Joined"] = f"{certainty[0]:.0%} sure"
    return facts
