"""A backbone's features, computed once for each image and kept on disk."""

import hashlib
import json
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cached_property

import keras
import numpy as np
import onnx
from google.protobuf.message import DecodeError

from rgkeras.arrays import Array
from rgkeras.console import log, progress
from rgkeras.data.image_set import Pixels
from rgkeras.errors import InputError
from rgkeras.files import atomic, cache_dir
from rgkeras.inference.model import open_session
from rgkeras.parallel import CORES
from rgkeras.recipes.earth.dinov2_graph import can_write, dinov2_graph
from rgkeras.training.sets.stored import StoredImages

_FORMAT = 1
_CHUNK = 64


class FeatureCache:
    """The ONNX form of `pretrained_features`, and what it has given for each image.

    Both are found by content: the graph by the network's weights, and features by the prepared
    pixels. So renamed or added images cost nothing extra, changed ones are never mistaken, and an
    interrupted run loses one chunk.
    """

    def __init__(self, network: keras.Model, int8: bool) -> None:
        self.network, self.int8 = network, int8
        self.folder = cache_dir() / "backbones" / _digest(network, int8)

    def graph(self) -> onnx.ModelProto:
        """From `image`, in uint8, to `features`."""
        path = self.folder / "features.onnx"
        with suppress(FileNotFoundError, DecodeError):
            if (stored := onnx.load(path)).graph.output:
                return stored
        converted = self._convert()
        with atomic(path) as scratch:
            onnx.save(converted, scratch)
        return converted

    def _convert(self) -> onnx.ModelProto:
        if can_write(self.network):
            return dinov2_graph(self.network, self.int8)
        from rgkeras.training.to_onnx import to_onnx

        log.info("Converting the backbone to ONNX, this once.")
        pixels = keras.Input(self.network.input_shape[1:], dtype="uint8")
        features = self.network(keras.ops.cast(pixels, "float32"))
        return to_onnx(keras.Model(pixels, {"features": features}))

    @cached_property
    def _run(self) -> Callable[[Pixels], Array]:
        session = open_session(self.graph().SerializeToString())
        return lambda image: session.run(["features"], {"image": image[None]})[0][0]

    def __call__(self, images: StoredImages) -> Array:
        """(images, features)."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.folder / "features.sqlite", timeout=600)) as store:
                return self._features(images, store)
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"The cache in {self.folder} cannot be used ({error}); delete that folder, "
                "or set RGKERAS_CACHE_DIR to another."
            ) from None

    def _features(self, images: StoredImages, store: sqlite3.Connection) -> Array:
        store.execute("CREATE TABLE IF NOT EXISTS features (image BLOB PRIMARY KEY, vector BLOB)")
        features = np.empty((len(images), self.network.output_shape[1]), np.float32)
        with ThreadPoolExecutor(CORES) as threads, progress("Embedding", len(images)) as advance:
            for start in range(0, len(images), _CHUNK):
                pixels, vectors = images[start : start + _CHUNK], features[start:]
                keys = list(threads.map(lambda image: hashlib.sha256(image).digest(), pixels))
                query = f"SELECT * FROM features WHERE image IN ({','.join('?' * len(keys))})"
                found = dict(store.execute(query, keys))
                new = {
                    key: image for key, image in zip(keys, pixels, strict=True) if key not in found
                }
                rows = list(zip(new, map(bytes, threads.map(self._run, new.values())), strict=True))
                with store:
                    store.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", rows)
                found.update(rows)
                vectors[: len(keys)] = [np.frombuffer(found[key], np.float32) for key in keys]
                advance(len(pixels))
        return features


def _digest(network: keras.Model, int8: bool) -> str:
    scaling, colours = network.get_layer("scaling"), network.get_layer("colour_bands")
    pooled = network.get_layer("backbone")
    layout = pooled.backbone.get_config() | {"name": "", "trainable": ""}
    layout |= {"twelfths": pooled.twelfths, "statistics": pooled.statistics}
    settings = (network.input_shape, list(colours.indexes), scaling.scale, scaling.offset, layout)
    digest = hashlib.sha256(json.dumps([_FORMAT, int8, *settings], default=str).encode())
    for weight in network.weights:
        digest.update(weight.numpy().tobytes())
    return digest.hexdigest()[:24]
