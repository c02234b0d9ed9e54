"""Keeping each decision with the image that it was made on, whatever becomes of its id.

A decision carries its image's mark: the digest of the prepared pixels or, for a radio source, the
position. The same galaxy is cut a little differently from another catalogue or mosaic.
"""

import struct
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from rgkeras import console
from rgkeras.data.image_set import ImageSet
from rgkeras.data.preparation import Preparation
from rgkeras.data.sky import unit_vectors
from rgkeras.errors import InputError
from rgkeras.inference.scan import CHUNK
from rgkeras.labelling.record.ledger import Ledger
from rgkeras.labelling.record.log import LABELLING, SEARCHES, Log, Tie
from rgkeras.search.indexing import digest_of
from rgkeras.search.store import Store
from rgkeras.tables.columns import listed

_SAME_PLACE = 3  # Arcseconds.
_POSITION = struct.Struct("<3d")  # A unit vector. No digest is as long.


def marks_of(images: ImageSet, store: Store) -> dict[str, bytes]:
    """By id, of images that are in an index which is up to date. No pixels are read."""
    ids = images.ids.tolist()
    if images.members is not None:
        return dict(zip(ids, _read_marks(images, store.model.preparation), strict=True))
    return {name: digest for name, (digest,) in store.lookup(ids, "digest").items()}


def _read_marks(images: ImageSet, preparation: Preparation) -> list[bytes]:
    if images.members is not None:
        return [_POSITION.pack(*each) for each in _positions(images)]
    return [digest_of(p) for chunk in images.chunks(CHUNK) for p in chunk.read(preparation).pixels]


def mark_decisions(log: Log, images: ImageSet, store: Store) -> None:
    """Give marks that suit this index's model. Call it before the index is brought up to date.

    Format 1 kept none, but the index still knows what each id showed.
    """
    ties, preparation = log.ties(), store.model.preparation
    earlier = log.preparation() or preparation
    changed = {}
    if unmarked := [tie.id for tie in ties if tie.mark is None]:
        known = _marks(images, unmarked, preparation, store)
        changed = {Tie(name, None): Tie(name, mark) for name, mark in known.items()}
    if earlier != preparation:
        with suppress(InputError):  # The earlier model cannot take this DATA.
            names = [tie.id for tie in ties]
            old, new = (_marks(images, names, each) for each in (earlier, preparation))
            changed |= {Tie(name, mark): Tie(name, new[name]) for name, mark in old.items()}
    log.retie(changed, preparation)


def follow_images(log: Log, images: ImageSet, store: Store) -> Ledger:
    """Move each decision to its image's present id, and set aside those whose image is not here."""
    ties = [tie for tie in log.ties() if tie.mark is not None]
    now = _by_digest(ties, store) if images.members is None else _by_position(ties, images)
    log.retie({tie: tie._replace(id=name) for tie, name in now.items() if name})

    ties = log.ties()
    places = images.places_of(np.array([tie.id for tie in ties], str))
    here = {
        tie: str(images.ids[at])
        for tie, at in zip(ties, places, strict=True)
        if at >= 0 and now.get(tie, tie.id)
    }
    ledger = Ledger(log.acts(), {*ties} - here.keys(), {tie.id: name for tie, name in here.items()})
    tasks = LABELLING, *ledger.names(SEARCHES)
    if gone := {each.change.tie.id for task in tasks for each in ledger.of(task, True).values()}:
        console.log.warning(
            f"The images that were decided as {listed(sorted(gone), 3)} are gone, or have changed. "
            "Their decisions count again if they come back, unless you clear them in Review."
        )
    return ledger


def _marks(
    images: ImageSet, names: Collection[str], preparation: Preparation, store: Store | None = None
) -> dict[str, bytes]:
    """Of the ids that are in the store, if one is given, or else among the images."""
    stored = store.lookup(list(names), "digest") if store and images.members is None else {}
    others = np.array(sorted({*names} - stored.keys()), str)
    here = (places := images.places_of(others)) >= 0
    read = _read_marks(images[places[here]], preparation)
    found = dict(zip(others[here].tolist(), read, strict=True))
    return found | {name: digest for name, (digest,) in stored.items()}


def _by_digest(ties: Collection[Tie], store: Store) -> dict[Tie, str | None]:
    ids = store.ids_of_digests({tie.mark for tie in ties if tie.mark})
    copies = {tie: ids.get(tie.mark, [None]) for tie in ties}
    return {tie: tie.id if tie.id in names else names[0] for tie, names in copies.items()}


def _by_position(ties: Collection[Tie], images: ImageSet) -> dict[Tie, str | None]:
    """The source at the same place; else the same id, unless that is now of a source elsewhere."""
    from scipy.spatial import KDTree

    positions = np.nan_to_num(_positions(images)) * np.degrees(3600)
    tree, now = KDTree(positions), dict.fromkeys(ties)
    for tie, own in zip(ties, images.places_of(np.array([t.id for t in ties], str)), strict=True):
        if tie.mark and len(tie.mark) == _POSITION.size:
            place = np.array(_POSITION.unpack(tie.mark)) * np.degrees(3600)
            near = tree.query_ball_point(place, _SAME_PLACE)
            reach = np.fmax(images.columns["size"][own], _SAME_PLACE)
            if near and own not in near:
                now[tie] = str(images.ids[near[0]])
            elif own < 0 or np.linalg.norm(positions[own] - place) <= reach:
                now[tie] = tie.id
    return now


def _positions(images: ImageSet) -> np.ndarray:
    return unit_vectors(images.columns["ra"], images.columns["dec"])
