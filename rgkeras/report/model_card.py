"""The page that travels with an exported model."""

from pathlib import Path
from typing import Any

from rgkeras.inference.model import Model
from rgkeras.report.html import write_page


def write_model_card(
    path: Path, name: str, model: Model, record: dict[str, Any], metrics: dict[str, Any], gap: float
) -> None:
    write_page(
        path,
        "model_card.md",
        name=name,
        classes=model.classes,
        preparation=model.preparation,
        width=model.reference.embeddings.shape[1],
        record=record,
        metrics=metrics,
        scores=[metrics[key] for key in ("test", "hidden", "cross_validation") if key in metrics],
        gap=gap,
    )
