"""Pictures and embeddings for TensorBoard."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf

from rgkeras.arrays import Array
from rgkeras.data.preparation import Preparation
from rgkeras.files import write_text
from rgkeras.report.pictures import contact_sheet, for_display
from rgkeras.training.sets.stored import StoredImages


def write_views(folder: Path, panels: Mapping[str, Array], preparation: Preparation) -> None:
    """One strip of pictures for each name, showing the same images."""
    writer = tf.summary.create_file_writer(str(folder))
    with writer.as_default(step=0):
        for name, views in panels.items():
            pictures = for_display(np.clip(views, 0, 255).astype(np.uint8), preparation)
            tf.summary.image(f"views/{name}", np.asarray(contact_sheet(pictures, len(views)))[None])
    writer.close()


def write_projector(folder: Path, images: StoredImages, embeddings: Array) -> None:
    rows = zip(images.ids.tolist(), images.labels.tolist(), strict=True)
    names = ["\t".join(" ".join(cell.split()) or "-" for cell in row) for row in rows]
    write_text(folder / "names.tsv", "\n".join(["id\tlabel", *names]) + "\n")
    np.savetxt(folder / "embedding.tsv", embeddings, "%.4g", "\t")
    write_text(
        folder / "projector_config.pbtxt",
        'embeddings { tensor_name: "embedding" tensor_path: "embedding.tsv" '
        'metadata_path: "names.tsv" }\n',
    )
