"""The JSON of TF Serving's REST API."""

import math
import re
from functools import lru_cache
from typing import Any

import numpy as np
import simdjson

from rgkeras.arrays import Array
from rgkeras.data.image_set import Pixels
from rgkeras.errors import InputError
from rgkeras.inference.model import Model

SIGNATURE, INPUT = "serving_default", "image"
MAX_BATCH = 256


def parse_request(body: bytes, shape: tuple[int, ...]) -> tuple[Pixels, bool]:
    """The images in a `:predict` request, and whether it is in row form."""
    # Parsing takes 16 bytes a value, so they are counted first.
    if len(body) > (most := (MAX_BATCH + 1) * math.prod(shape)) and body.count(b",") > most:
        raise InputError(f"Give a list of 1 to {MAX_BATCH} images of the shape {list(shape)}.")
    try:
        request = simdjson.Parser().parse(body)
    except ValueError as error:
        cause = "pixels cannot be NaN or infinite" if re.search(b"NaN|Infinity", body) else error
        raise InputError(f"The body is not valid JSON: {cause}.") from None
    if not isinstance(request, simdjson.Object) or ("instances" in request) == (
        "inputs" in request
    ):
        raise InputError("The body must be an object with exactly one of `instances` and `inputs`.")
    if request.get("signature_name", "") not in ("", SIGNATURE):
        raise InputError(f"The only signature is {SIGNATURE}.")
    in_rows = "instances" in request
    images = request["instances"] if in_rows else _named(request["inputs"])
    if not isinstance(images, simdjson.Array) or not 1 <= len(images) <= MAX_BATCH:
        raise InputError(f"Give a list of 1 to {MAX_BATCH} images.")
    return np.stack([_pixels(_named(each) if in_rows else each, shape) for each in images]), in_rows


def _named(value: Any) -> Any:
    if not isinstance(value, simdjson.Object):
        return value
    if list(value) != [INPUT]:
        raise InputError(f"The only input is `{INPUT}`.")
    return value[INPUT]


def _pixels(image: Any, shape: tuple[int, ...]) -> Pixels:
    """Never through Python lists: making 22,500 of them costs ten times what the model does."""
    wrong_shape = InputError(f"Each image must have the shape {list(shape)}.")
    wrong_type = InputError("Pixels must be whole numbers from 0 to 255.")
    if not isinstance(image, simdjson.Array):
        raise wrong_shape
    try:
        values = np.frombuffer(image.as_buffer(of_type="d"))
    except TypeError:
        raise wrong_type from None
    # The buffer is flat, so the nesting is checked on the text.
    nesting = image.mini.translate(None, b"0123456789.eE+-")
    if len(values) != np.prod(shape) or nesting != _nesting(shape):
        raise wrong_shape
    pixels = values.clip(0, 255).astype(np.uint8)
    if (pixels != values).any():
        raise wrong_type
    return pixels.reshape(shape)


@lru_cache
def _nesting(shape: tuple[int, ...]) -> bytes:
    return b"[" + b",".join([_nesting(shape[1:])] * shape[0]) + b"]" if shape else b""


def reply(probabilities: Array, embedding: Array, in_rows: bool) -> dict[str, Any]:
    if not probabilities.shape[1]:  # A lone output goes without its name.
        return {"predictions" if in_rows else "outputs": embedding}
    if not in_rows:
        return {"outputs": {"probabilities": probabilities, "embedding": embedding}}
    pairs = zip(probabilities, embedding, strict=True)
    return {"predictions": [{"probabilities": p, "embedding": e} for p, e in pairs]}


def status(numbers: list[int]) -> dict[str, Any]:
    fine = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    return {"model_version_status": [{"version": str(number), **fine} for number in numbers]}


def metadata(name: str, number: int, model: Model) -> dict[str, Any]:
    def tensor(key: str, dtype: str, *shape: int) -> dict[str, Any]:
        sizes = [{"size": str(size), "name": ""} for size in (-1, *shape)]
        layout = {"dim": sizes, "unknown_rank": False}
        return {key: {"dtype": dtype, "tensor_shape": layout, "name": f"{key}:0"}}

    outputs = tensor("embedding", "DT_FLOAT", model.width)
    if model.classes:
        outputs |= tensor("probabilities", "DT_FLOAT", len(model.classes))
    signature = {
        "inputs": tensor(INPUT, "DT_UINT8", *model.preparation.shape),
        "outputs": outputs,
        "method_name": "tensorflow/serving/predict",
    }
    return {
        "model_spec": {"name": name, "signature_name": "", "version": str(number)},
        "metadata": {
            "signature_def": {"signature_def": {SIGNATURE: signature}},
            "rgkeras": model.metadata,
        },
    }
