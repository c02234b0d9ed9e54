"""One function a command. Each takes DATA as the command does, or as NumPy arrays."""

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
from rgkeras.api.suggest import suggest
from rgkeras.api.train import train

__all__ = [
    "diagnose",
    "evaluate",
    "export",
    "fetch",
    "fetch_gibs",
    "fetch_skyview",
    "index",
    "label",
    "predict",
    "pretrain",
    "reproduce",
    "search",
    "serve",
    "suggest",
    "train",
]
