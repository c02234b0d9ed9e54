"""What is known of each data set before it is built, and of a build's source afterwards."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

from rgkeras.files import fingerprint, walk

_PROVENANCE = "provenance.json"


@dataclass(frozen=True)
class Download:
    """A published file, and its checksum as `algorithm:digest`."""

    url: str
    checksum: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def matches(self, path: Path) -> bool:
        algorithm, _, digest = self.checksum.partition(":")
        with path.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest() == digest


@dataclass(frozen=True)
class DataSet:
    """One data set's published files and layout.

    Attributes:
        version: Raise it with any change to what the builder yields.
        configs: The first is the default.
        archive: The published archive.
        folder: The folder that may stand in for the archive in the manual folder.
        split_lists: The standard lists of file names, one for each of `splits`.
    """

    kind: Literal["radio", "earth"]
    version: str
    licence: str
    configs: tuple[str, ...] = ()
    splits: tuple[str, ...] = ("train", "test")
    archive: Download | None = None
    folder: str | None = None
    split_lists: tuple[Download, ...] = ()

    @property
    def source_names(self) -> tuple[str, ...]:
        """What the manual folder may hold, best first."""
        return tuple(filter(None, (self.archive.name if self.archive else None, self.folder)))

    def source_in(self, manual_dir: Path) -> Path | None:
        paths = (manual_dir / name for name in self.source_names)
        return next((path for path in paths if path.exists()), None)

    def stamp(self, manual_dir: Path) -> str | None:
        """Text that changes with any file that a build would read; None if there is no source."""
        source = self.source_in(manual_dir)
        if source is None:
            return None
        lists = (manual_dir / each.name for each in self.split_lists)
        paths = sorted(walk(str(source))) if source.is_dir() else [str(source)]
        return fingerprint([*paths, *lists])


def _split_lists(prefix: str, *md5s: str) -> tuple[Download, ...]:
    return tuple(
        Download(f"{prefix}-{split}.txt", f"md5:{md5}")
        for split, md5 in zip(("train", "val", "test"), md5s, strict=True)
    )


_JODRELL_BANK = "http://www.jb.man.ac.uk/research"
_RESISC45 = (
    "https://hf.co/datasets/isaaccorley/resisc45/resolve/883edc0eee77b2c84225472f10f126e3ed83fa6e"
)
_UC_MERCED = (
    "https://hf.co/datasets/torchgeo/ucmerced/resolve/7c5ef3454d9b1cccfa7ccde0c01fc8f00a45909a"
)
_FIRST_TERMS = (
    "FIRST images (Becker, White & Helfand 1995) are for scholarly, educational and private "
    "non-commercial use."
)

DATA_SETS = {
    "mirabest": DataSet(
        kind="radio",
        version="1.0.0",
        licence="Creative Commons 4.0: Porter 2020, doi:10.5281/zenodo.4288837, with labels by "
        f"Miraghaei & Best 2017. {_FIRST_TERMS}",
        configs=("all", "confident", "uncertain", "codes"),
        archive=Download(
            f"{_JODRELL_BANK}/MiraBest/full_dataset/MiraBest_full_batches.tar.gz",
            "sha256:71532907b8706d76e8449076de87a6f0475eb7f8dc2136b4c0cc2f09f6e10f6a",
        ),
    ),
    "simulated_galaxies": DataSet(kind="radio", version="1.0.0", licence="MIT, as rgkeras."),
    "rgz_dr1": DataSet(
        kind="radio",
        version="1.0.0",
        licence="Catalogue CC BY 4.0: Radio Galaxy Zoo and its volunteers, Wong et al. 2025, "
        f"doi:10.5281/zenodo.10656393. {_FIRST_TERMS}",
        configs=("unmatched", "cut28", "all"),
        splits=("train",),
        archive=Download(
            f"{_JODRELL_BANK}/ascaife/rgz20k-batches-python.tar.gz",
            "md5:3a85fb4167fb08619e36e77bbba40896",
        ),
        folder="rgz_dr1",
    ),
    "nwpu_resisc45": DataSet(
        kind="earth",
        version="1.0.0",
        licence="CC BY-NC 4.0: Cheng, Han & Lu 2017.",
        splits=("train", "validation", "test"),
        archive=Download(f"{_RESISC45}/NWPU-RESISC45.zip", "md5:75206b2e16446591afa88e2628744886"),
        folder="NWPU-RESISC45",
        split_lists=_split_lists(
            f"{_RESISC45}/resisc45",
            "b5a4c05a37de15e4ca886696a85c403e",
            "a0770cee4c5ca20b8c32bbd61e114805",
            "3dda9e4988b47eb1de9f07993653eb08",
        ),
    ),
    "ucmerced_landuse": DataSet(
        kind="earth",
        version="1.0.0",
        licence="Public domain: Yang & Newsam 2010.",
        splits=("train", "validation", "test"),
        archive=Download(
            f"{_UC_MERCED}/UCMerced_LandUse.zip", "md5:5b7ec56793786b6dc8a908e8854ac0e4"
        ),
        folder="UCMerced_LandUse",
        split_lists=_split_lists(
            f"{_UC_MERCED}/uc_merced",
            "f2fb12eb2210cfb53f93f063a35ff374",
            "11ecabfc52782e5ea6a9c7c0d263aca0",
            "046aff88472d8fc07c4678d03749e28d",
        ),
    ),
}


@dataclass(frozen=True)
class Provenance:
    """Kept beside a data set's records, under the data set's version.

    Attributes:
        folder: Where the source was found or downloaded to.
        stamp: `DataSet.stamp` of that folder when the build began.
        notes: What every result must say about the data.
    """

    folder: str
    stamp: str | None
    notes: list[str]

    def save(self, built: Path) -> None:
        (built / _PROVENANCE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, built: Path) -> Self | None:
        path = built / _PROVENANCE
        return cls(**json.loads(path.read_bytes())) if path.exists() else None

    def is_stale(self, data_set: DataSet, manual_dir: Path) -> bool:
        """Whether the source now at hand differs. With none at hand, the build stands."""
        current = data_set.stamp(manual_dir) or data_set.stamp(Path(self.folder))
        return current is not None and current != self.stamp
