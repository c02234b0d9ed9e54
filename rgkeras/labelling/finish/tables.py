"""The decisions as tables."""

from collections.abc import Mapping

import numpy as np

from rgkeras.labelling.archive import Archive
from rgkeras.labelling.record.ledger import Decision, Ledger
from rgkeras.labelling.record.log import APPROVED, CLASSES, DECLINED, LABELLING, SEARCHES
from rgkeras.tables.columns import Table

_LOG_COLUMNS = "act", "time", "who", "what", "undoes", "task", "id", "value", "was"
_TASKS = {LABELLING: "labels", CLASSES: "classes", SEARCHES: "searches"}


def class_names(ledger: Ledger, task: int) -> dict[int, str]:
    """By value: the classes that a model of this task would learn."""
    if task == LABELLING:
        return ledger.names(CLASSES)
    sought = ledger.names(SEARCHES).get(task)
    return {APPROVED: sought, DECLINED: f"not {sought}"} if sought else {}


def labels_table(
    archive: Archive, decided: Mapping[str, Decision], names: Mapping[int, str]
) -> Table:
    """As `train --labels` takes it: the decisions whose values have these names."""
    kept = {image: each for image, each in decided.items() if each.value in names}
    images, decisions = archive.select(kept), kept.values()
    return {
        "id": images.ids,
        "label": np.array([names[each.value] for each in decisions], str),
        "picked": np.array([each.picked for each in decisions], str),
        **images.positions,
        "who": np.array([each.act.author.who for each in decisions], str),
        "time": np.array([each.act.time for each in decisions], str),
    }


def log_table(ledger: Ledger) -> Table:
    """A row for each change. Classes and searches go by their latest names."""
    rows = [
        (
            *(act.number, act.time, act.author.who, act.what, act.undoes or ""),
            _TASKS.get(change.task) or f"search: {ledger.last_name(change.task)}",
            change.tie.id,
            *(ledger.in_words(change.task, value) for value in (change.value, change.was)),
        )
        for act in ledger.acts.values()
        for change in act.changes
    ]
    cells = np.array(rows, object).reshape(-1, len(_LOG_COLUMNS))
    return dict(zip(_LOG_COLUMNS, cells.T, strict=True))
