"""Drawing an audit into a diagnosis's folder, and scoring it once it is answered."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Texts
from rgkeras.data.labels.names import one_spelling
from rgkeras.data.open import Labels, labels_any, read_labels
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.diagnostics.audit import Audit
from rgkeras.diagnostics.diagnosis import Diagnosis
from rgkeras.errors import InputError
from rgkeras.inference import audit_file

if TYPE_CHECKING:
    from rgkeras.inference.maps.census import Census


@dataclass(frozen=True)
class Auditing:
    """
    Attributes:
        key: Stands for the model and the images' ids.
        count: How many to draw, if a new audit is wanted.
        labels: The tables that were given as answers, if any were.
    """

    folder: Path
    images: ImageSet
    key: str
    preparation: Preparation
    count: int | None
    labels: Labels | None

    @property
    def table(self) -> Path:
        return self.folder / "audit.csv"

    @property
    def layer(self) -> Path:
        """The same rows on the map. Either may be filled in."""
        return self.folder / "audit.gpkg"

    @property
    def is_drawn(self) -> bool:
        return (self.folder / "audit.json").exists()

    def check(self) -> None:
        if self.is_drawn:
            audit_file.refuse_audit_of_rows(self.folder, self.images)
        has_work = self.table.exists() or (self.is_drawn and audit_file.kept_answers(self.folder))
        if self.count is not None and (has_work or self.labels is not None):
            raise InputError(
                f"Draw one --audit a folder; fill in {self.table}, and leave out --audit."
            )
        if self.count is not None and self._filled_in(self.layer):
            raise InputError(f"{self.layer} holds answers; leave out --audit, to score them.")
        if self.labels is not None and not self.is_drawn:
            raise InputError(
                f"--labels answers an audit, and {self.folder} holds none; draw one with "
                "--audit 50, or score other labels with `rgkeras evaluate`."
            )

    def answers(self, options: DataOptions) -> Texts:
        """For each image: as given now or in the audit's table, or else to an earlier call."""
        kept = audit_file.kept_answers(self.folder) if self.is_drawn else {}
        earlier = np.array([kept.get(name, UNLABELLED) for name in self.images.ids.tolist()])
        given = np.full(len(earlier), UNLABELLED)
        if self.labels is not None:
            given = read_labels(self.images, self.labels, columns=options.get("columns")).labels
        elif self.is_drawn and (files := self._filled_in(self.table, self.layer)):
            given = read_labels(self.images, files).labels
        return np.where(given == UNLABELLED, earlier, given)

    def _filled_in(self, *files: Path) -> list[Path]:
        return [path for path in files if path.exists() and labels_any(self.images, path)]

    def draw(self, diagnosis: Diagnosis, rows: Rows, count: int, census: Census | None) -> None:
        """`rows` are the places among the images of the diagnosis's archive."""
        if not 2 <= count <= (most := diagnosis.is_new.sum()):
            raise InputError(
                f"Cannot draw an audit of {count:,}: it needs at least 2, and {self.images.name} "
                f"has {most:,} usable {self.images.noun} that the model did not learn from."
            )
        probabilities, is_ok = (each[diagnosis.is_new] for each in diagnosis.archive[:2])
        if census is None:
            audit = Audit.draw(probabilities, count, diagnosis.seed)
        else:
            called = np.where(is_ok, probabilities.argmax(axis=1), len(diagnosis.classes))
            confidence = probabilities.max(axis=1) * is_ok
            audit = Audit.of_map(called, confidence, census.areas, count, diagnosis.seed)
        audit_file.save_audit(self.folder, audit, self._frame(rows[diagnosis.is_new]))

    def score(self, diagnosis: Diagnosis, rows: Rows, answers: Texts) -> dict[str, Any]:
        """Nothing, if the audit's own table is still mostly blank."""
        if not (has_answer := answers != UNLABELLED).any():
            return {}
        is_old = audit_file.was_of_labelled_images(self.folder)
        drawn_from: Array = diagnosis.archive.is_ok if is_old else diagnosis.is_new
        audit = audit_file.load_audit(self.folder, self._frame(rows[drawn_from]))
        audit = replace(audit, rows=np.flatnonzero(drawn_from)[audit.rows])
        places = rows[audit.rows]
        if extra := has_answer.sum() - has_answer[places].sum():
            log.warning(f"{extra:,} of the labels given are not of the audit, and are not used.")
        is_handed_in = self.labels is not None or audit_file.kept_answers(self.folder)
        if not is_handed_in and has_answer[places].mean() <= 0.5:
            return {}
        given = one_spelling(answers[places], diagnosis.classes)
        audit_file.keep_answers(self.folder, self.images.ids[places], given)
        return diagnosis.audited(audit, given, drawn_from)

    def _frame(self, rows: Rows) -> audit_file.Frame:
        return audit_file.Frame(self.images, rows, self.key, self.preparation)
