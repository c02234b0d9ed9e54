"""What Finish offers for a task. It offers a command only if that can succeed."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rgkeras.diagnostics.summary import audit_size
from rgkeras.errors import InputError
from rgkeras.inference.examination import FEWEST
from rgkeras.inference.run_folder import read_json
from rgkeras.labelling.archive import Archive
from rgkeras.labelling.finish.attempts import Attempt
from rgkeras.labelling.finish.job import Command, Job
from rgkeras.labelling.finish.subject import Subject
from rgkeras.labelling.finish.tables import class_names, labels_table
from rgkeras.labelling.record.ledger import Ledger
from rgkeras.labelling.record.log import LABELLING
from rgkeras.tables.columns import Table
from rgkeras.tables.files import write_table

_FINDINGS = "audited", "accuracy", "class_fractions", "hectares"


class Offer(NamedTuple):
    """Commands, or else why there are none."""

    commands: list[Command]
    obstacle: str = ""

    def shown(self) -> dict[str, Any]:
        lines = [shlex.join(["rgkeras", *each]) for each in self.commands]
        return {"commands": lines, "obstacle": self.obstacle}


class Finisher:
    """One job runs at a time, for all the tabs."""

    def __init__(self, folder: Path, subject: Subject, archive: Archive, ledger: Ledger) -> None:
        self._folder, self._subject, self._archive, self._ledger = folder, subject, archive, ledger
        self._working_folder = Path.cwd()  # The commands' paths may be relative to it.
        self._job: Job | None = None
        self._job_is_for = LABELLING, ""

    def model(self, task: int) -> Attempt | None:
        """The latest that was trained."""
        started, _ = self._attempts(task)
        return next((each for each in reversed(started) if each.run.is_finished), None)

    def status(self, task: int) -> dict[str, Any]:
        status: dict[str, Any] = {"train": self._offer(task, "train").shown()}
        if self._job and self._job_is_for[0] == task:
            status["job"] = {"stage": self._job_is_for[1], **self._job.status()}
        if model := self.model(task):
            metrics = model.run.metrics()
            status["model"] = {
                "folder": str(model.folder),
                "labels": metrics["labels_used"],
                "accuracy": metrics.get("cross_validation", {}).get("accuracy_interval"),
                "is_current": model.has_labels(self._labels(task)),
                "files": list(model.files()),
            }
            status["audit"] = self._offer(task, "audit").shown() | self._findings(task, model)
        return status

    def start(self, task: int, stage: str) -> None:
        if self._job and self._job.is_running:
            raise InputError("A command is running already; wait for it, or stop it.")
        if (offer := self._offer(task, stage)).obstacle:
            raise InputError(offer.obstacle)
        self._job, self._job_is_for = Job(offer.commands, self._working_folder), (task, stage)

    def stop(self) -> None:
        if self._job:
            self._job.stop()

    def _attempts(self, task: int) -> tuple[list[Attempt], Attempt]:
        stem = "labels" if task == LABELLING else f"search{task}"
        return Attempt.numbered(self._folder / stem, self._subject)

    def _labels(self, task: int) -> Table:
        return labels_table(self._archive, self._ledger.of(task), class_names(self._ledger, task))

    def _offer(self, task: int, stage: str) -> Offer:
        """The tables that its commands name are written too."""
        if self._job and self._job.is_running and self._job_is_for == (task, stage):
            return Offer(list(self._job.commands))
        return self._training(task) if stage == "train" else self._auditing(task)

    def _training(self, task: int) -> Offer:
        """Always into a new folder: images may have come or gone since an earlier one began."""
        if self._subject.data is None:
            return Offer([], "These images are in memory. Give the table to rgkeras.api.train.")
        table = self._labels(task)
        is_test = self._archive.select(table["id"].tolist()).is_test
        is_kept_apart = is_test & ~self._archive.images.is_test.all()
        if len(set(table["label"][~is_kept_apart])) < 2:
            lacking = (
                "labels of two classes" if task == LABELLING else "approved and declined images"
            )
            return Offer([], f"A model needs {lacking} to learn from.")
        if (model := self.model(task)) and model.has_labels(table) and model.commands_left():
            return Offer(model.commands_left())
        _, fresh = self._attempts(task)
        fresh.set_labels(table, class_names(self._ledger, task))
        return Offer(fresh.commands_left())

    def _auditing(self, task: int) -> Offer:
        if not (model := self.model(task)):
            return Offer([], "An audit needs a trained model.")
        if model.audited_ids:
            if not len((answers := self._answers(task, model))["id"]):
                return Offer([], "Label the audit's images first.")
            write_table(model.answers, [answers])
        unseen = len(self._archive.usable) - model.run.metrics()["labels_used"]
        if not model.audited_ids and unseen < FEWEST:
            return Offer([], "Too few images are left without a label to need an audit.")
        size = audit_size({"counted": self._archive.images.noun})
        return Offer([model.audit_command(min(size, unseen))])

    def _answers(self, task: int, model: Attempt) -> Table:
        decided = self._ledger.of(task)
        answered = {name: decided[name] for name in model.audited_ids if name in decided}
        return labels_table(self._archive, answered, class_names(self._ledger, task) | model.names)

    def _findings(self, task: int, model: Attempt) -> dict[str, Any]:
        ids, decided = model.audited_ids, self._ledger.of(task)
        is_open = (self._archive.places(ids) >= 0) & ~np.isin(ids, list(decided))
        findings: dict[str, Any] = {"drawn": len(ids), "left": is_open.sum().item()}
        if (path := model.audit / "diagnosis.json").exists():
            result = read_json(path, "train again")
            if "audited" in result:
                findings |= {key: result.get(key) for key in _FINDINGS}
        return findings
