"""What a built data set was made from, and whether that has changed since."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from tfds_builders.registry import DataSet

_FILE = "provenance.json"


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
        (built / _FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, built: Path) -> Self | None:
        path = built / _FILE
        return cls(**json.loads(path.read_bytes())) if path.exists() else None

    def is_stale(self, data_set: DataSet, manual_dir: Path) -> bool:
        """Whether the source now at hand differs. With none at hand, the build stands."""
        current = data_set.stamp(manual_dir) or data_set.stamp(Path(self.folder))
        return current is not None and current != self.stamp
