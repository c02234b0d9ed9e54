"""Image classifiers from a few labels and an unlabelled archive. Start at `rgkeras.api`."""

import os

__version__ = "0.1.0"

# The libraries read these once, when they are imported. A user's own setting wins.
for _name, _value in {
    "TF_ENABLE_ONEDNN_OPTS": "1",  # Off by default on AMD processors, at seven times the cost.
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NO_GCE_CHECK": "true",  # TFDS would ask the cloud metadata address where it runs.
}.items():
    os.environ.setdefault(_name, _value)
