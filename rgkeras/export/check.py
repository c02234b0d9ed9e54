"""Print how far an exported model is from the outputs in the .npz on standard input.

It runs as a script that knows nothing of rgkeras, just as a server would.
"""

import io
import sys

import numpy as np
import onnxruntime
import tensorflow as tf


def largest_gap(version: str) -> float:
    expected = dict(np.load(io.BytesIO(sys.stdin.buffer.read())))
    images, names = expected.pop("image"), list(expected)
    saved = tf.saved_model.load(version)
    session = onnxruntime.InferenceSession(f"{version}/model.onnx")
    gaps = []
    for count in (1, len(images)):
        in_tensorflow = saved.signatures["serving_default"](image=images[:count])
        in_onnx = dict(zip(names, session.run(names, {"image": images[:count]}), strict=True))
        for outputs in (in_tensorflow, in_onnx):
            gaps += [np.abs(outputs[name] - expected[name][:count]).max() for name in names]
    return float(np.max(gaps))


if __name__ == "__main__":
    print(largest_gap(*sys.argv[1:]))
