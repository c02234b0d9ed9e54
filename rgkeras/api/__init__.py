"""One function a command. Each takes DATA as the command does, or as objects in memory.

docs/api.md describes the arguments that they share: `model`, `data`, `out`, `overwrite` and the
options for reading DATA. It also makes the `images` and `labels` of the examples.
"""

from rgkeras.api.diagnose import diagnose
from rgkeras.api.evaluate import evaluate
from rgkeras.api.export import export
from rgkeras.api.fetch import fetch, fetch_gibs, fetch_skyview
from rgkeras.api.index import index
from rgkeras.api.label import label
from rgkeras.api.predict import predict
from rgkeras.api.pretrain import pretrain
from rgkeras.api.reproduce import reproduce
from rgkeras.api.search import search
from rgkeras.api.serve import serve
from rgkeras.api.sources import sources
from rgkeras.api.suggest import suggest
from rgkeras.api.train import train
from rgkeras.data.open import open_data
from rgkeras.wording import called_from_python

__all__ = [
    "diagnose",
    "evaluate",
    "export",
    "fetch",
    "fetch_gibs",
    "fetch_skyview",
    "index",
    "label",
    "open_data",
    "predict",
    "pretrain",
    "reproduce",
    "search",
    "serve",
    "sources",
    "suggest",
    "train",
]

globals().update({name: called_from_python(globals()[name]) for name in __all__})
