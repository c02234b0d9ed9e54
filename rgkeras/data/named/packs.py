"""Data sets by their TFDS name, `name[/config][:split]`.

TFDS builds a data set on first use. Its encoded images are then packed into one file in the cache,
so that later commands open it at once and import neither TFDS nor TensorFlow.
"""

import hashlib
import io
import os
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image

from rgkeras.console import log, logging_left_alone
from rgkeras.data.image_set import UNLABELLED, ImageSet, Prepared, Rows, Status
from rgkeras.data.named.registry import DATA_SETS, Provenance
from rgkeras.data.preparation import FIRST, RGB, Preparation
from rgkeras.data.rasters.pictures import prepare_picture
from rgkeras.errors import InputError
from rgkeras.files import PathLike, cache_dir, clear_litter, sole_writer

_PACK_FORMAT = 1
_BUILDER = "tfds_builders.packing"  # A plug-in: it needs TensorFlow, and is built on rgkeras.
_SPEC = re.compile(rf"({'|'.join(DATA_SETS)})(?:/(\w+))?(?::(.*))?")


def is_tfds_name(text: str) -> bool:
    return _SPEC.fullmatch(text) is not None


def test_split(spec: str) -> str | None:
    """The spec of the test split, when `spec` names no split and the data set has one."""
    if ":" in spec or not is_tfds_name(spec):
        return None
    return f"{spec}:test" if "test" in DATA_SETS[_parse(spec)[0]].splits else None


def open_tfds(spec: str, manual_dir: PathLike | None = None) -> ImageSet:
    """Open a data set, building it first if it is new or its source has changed.

    With no split named, this is every split but `test`. Join several with `+`.
    """
    name, config, splits = _parse(spec)
    pack, provenance = _up_to_date_pack(name, config, manual_dir)
    with np.load(pack / "table.npz") as stored:
        table = dict(stored)
    rows = np.flatnonzero(np.isin(table.pop("split"), splits))
    ends, ids = table.pop("end"), table.pop("id")
    labels = table.pop("label", np.full(len(ids), UNLABELLED))
    preparation = FIRST if DATA_SETS[name].kind == "radio" else RGB
    return ImageSet(
        name=spec,
        reader=PackReader(pack.absolute() / "images.bin", np.append(0, ends), preparation),
        rows=rows,
        ids=ids[rows],
        labels=labels[rows],
        columns={key: values[rows] for key, values in table.items() if not np.isnan(values).all()},
        notes=tuple(provenance.notes),
        licence=DATA_SETS[name].licence,
    )


@dataclass(frozen=True, eq=False)
class PackReader:
    """Encoded images end to end in one file: row `r` lies between `offsets[r]` and the next."""

    path: Path
    offsets: Rows
    native: Preparation

    def preparation(self, rows: Rows) -> Preparation:
        return self.native

    def read(self, rows: Rows, preparation: Preparation) -> Prepared:
        pixels = np.empty((len(rows), *preparation.shape), np.uint8)
        with self.path.open("rb") as file:
            for place, row in enumerate(rows):
                file.seek(self.offsets[row])
                encoded = file.read(self.offsets[row + 1] - self.offsets[row])
                picture = np.atleast_3d(np.asarray(Image.open(io.BytesIO(encoded))))
                pixels[place] = prepare_picture(picture, preparation)
        return Prepared(pixels, np.full(len(rows), Status.OK, "U16"))

    def fingerprint(self) -> str:
        return self.path.parent.name


def _parse(spec: str) -> tuple[str, str | None, tuple[str, ...]]:
    match = _SPEC.fullmatch(spec)
    if match is None:
        raise InputError(f"{spec} is not a data set; choose from {', '.join(DATA_SETS)}.")
    name, config, split = match.groups()
    configs, splits = DATA_SETS[name].configs, DATA_SETS[name].splits
    if config and config not in configs:
        advice = f"choose from {', '.join(configs)}" if configs else "it has none"
        raise InputError(f"{name} has no config {config!r}; {advice}.")
    chosen = set(splits) - {"test"} if split is None else set(split.split("+"))
    if not chosen <= set(splits):
        raise InputError(f"{name} has no split {split!r}; choose from {', '.join(splits)}.")
    return name, config or next(iter(configs), None), tuple(chosen)


def _up_to_date_pack(
    name: str, config: str | None, manual_dir: PathLike | None
) -> tuple[Path, Provenance]:
    data_set = DATA_SETS[name]
    data_dir = Path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser()
    built = data_dir / name / (config or "") / data_set.version
    named = manual_dir or os.environ.get("RGKERAS_MANUAL_DIR")
    manual = Path(named or data_dir / "downloads" / "manual").expanduser().resolve()
    if named and data_set.archive and not manual.is_dir():
        raise InputError(
            f"{named} is not a folder; --manual-dir names the one that holds "
            f"{' or '.join(data_set.source_names)}."
        )

    packs = cache_dir() / "tfds"
    with sole_writer(packs / f"{name}.lock", packs / name, wait=True), logging_left_alone():
        provenance = Provenance.load(built)
        if provenance is None or provenance.is_stale(data_set, manual):
            reason = "again, as its source has changed" if provenance else "for its first use"
            log.info(f"Building {name} {reason}, in {built}")
            import_module(_BUILDER).build(name, config, data_dir, manual)
            provenance = Provenance.load(built)
        assert provenance is not None
        if named and data_set.folder and not data_set.source_in(manual):
            log.info(f"{name} is not in {named}; using the one built from {provenance.folder}.")

        identity = f"{_PACK_FORMAT}{provenance.stamp}".encode()
        identity += (built / "dataset_info.json").read_bytes()
        pack = packs / f"{name}-{hashlib.sha256(identity).hexdigest()[:16]}"
        if not pack.exists():
            clear_litter(pack)
            import_module(_BUILDER).write_pack(built, pack)
    return pack, provenance
