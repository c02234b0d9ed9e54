"""Image classifiers from a few labels and an unlabelled archive.

Start at `Classifier` or `load_model`. `rgkeras.api` has a function for each command.
"""

import os
from pkgutil import resolve_name
from typing import Any

__version__ = "0.2.0"

# Each is imported on first use, so that importing the package costs nothing.
_PUBLIC = {
    "api": "rgkeras.api:",
    "Classifier": "rgkeras.estimators.classifier:Classifier",
    "InputError": "rgkeras.errors:InputError",
    "load_model": "rgkeras.estimators.loaded_model:load_model",
    "open_data": "rgkeras.api:open_data",
    "show": "rgkeras.report.grid:show",
}

# The libraries read these once, when they are imported. A user's own setting wins.
for _name, _value in {
    "TF_ENABLE_ONEDNN_OPTS": "1",  # Off by default on AMD processors, at seven times the cost.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # Or it takes all the memory, and ONNX Runtime has none.
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF2ONNX_CATCH_ERRORS": "FALSE",  # Or it copies the whole graph before each of its passes.
    "GDAL_CACHEMAX": "128",  # Megabytes. It would take a twentieth of the machine's memory.
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NO_GCE_CHECK": "true",  # TFDS would ask the cloud metadata address where it runs.
}.items():
    os.environ.setdefault(_name, _value)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'rgkeras' has no attribute {name!r}")
    return resolve_name(_PUBLIC[name])


def __dir__() -> list[str]:
    return ["__version__", *_PUBLIC]
