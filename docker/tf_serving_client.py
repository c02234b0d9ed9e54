"""Classify files through TF Serving, or through `rgkeras serve`: both speak the same API.

    python docker/tf_serving_client.py mirabest http://127.0.0.1:8501/v1/models/mirabest FILE...

The first argument is a copy of the served model, which says how a file is to be prepared.
"""

import sys

import requests

from rgkeras.data.file_reader import prepare_file
from rgkeras.inference.model import load_model

name, url, *files = sys.argv[1:]
model = load_model(name)
for file in files:
    pixels, status = prepare_file(file, file, model.preparation)
    if status != "ok":
        print(file, f"({status})", sep="\t")
        continue
    reply = requests.post(f"{url}:predict", json={"instances": [pixels.tolist()]}, timeout=60)
    reply.raise_for_status()
    probabilities = reply.json()["predictions"][0]["probabilities"]
    confidence, label = max(zip(probabilities, model.classes, strict=True))
    print(file, label, f"{confidence:.3f}", sep="\t")
