"""The slow half of `rgkeras.data.named.packs`, which needs TFDS and TensorFlow."""

import importlib
import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.console import muted
from rgkeras.errors import InputError
from rgkeras.files import atomic

with muted():
    import tensorflow as tf
    import tensorflow_datasets as tfds


def build(name: str, config: str | None, data_dir: Path, manual_dir: Path) -> None:
    module = importlib.import_module(f"tfds_builders.{name}.{name}_dataset_builder")
    tfds.disable_progress_bar()
    with redirect_stdout(io.StringIO()):
        module.Builder(config=config, data_dir=data_dir).download_and_prepare(
            download_config=tfds.download.DownloadConfig(manual_dir=manual_dir)
        )


def write_pack(built: Path, pack: Path) -> None:
    """Copy a built data set's images, still encoded, to `images.bin`; the rest to `table.npz`."""
    info = tfds.builder_from_directory(built).info
    if info.file_format != tfds.core.FileFormat.TFRECORD:
        raise InputError(f"{built} is not in the TFRecord format; delete it to have it rebuilt.")
    table: dict[str, list[Any]] = defaultdict(list)
    with muted(), atomic(pack) as scratch:
        scratch.mkdir()
        with (scratch / "images.bin").open("wb") as images:
            for split, example in _examples(info):
                images.write(example.pop("image"))
                example |= {"id": example["id"].decode(), "split": split, "end": images.tell()}
                for feature, value in example.items():
                    table[feature].append(value)
        arrays: dict[str, Any] = {name: np.array(values) for name, values in table.items()}
        if "label" in arrays:
            arrays["label"] = np.array(info.features["label"].names)[arrays["label"]]
        np.savez(scratch / "table.npz", **arrays)


def _examples(info: tfds.core.DatasetInfo) -> Iterator[tuple[str, dict[str, Any]]]:
    # `as_dataset` would start TensorFlow's runtime, after which training could not set it up.
    encoded = {"image": tfds.decode.SkipDecoding()}
    for name, split in sorted(info.splits.items()):
        for path in split.filepaths:
            for record in tf.compat.v1.io.tf_record_iterator(str(path)):
                yield name, info.features.deserialize_example_np(record, decoders=encoded)
