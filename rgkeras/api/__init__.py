"""One function a command. Each takes DATA as the command does, or as NumPy arrays."""

from rgkeras.api.evaluate import evaluate
from rgkeras.api.predict import predict
from rgkeras.api.pretrain import pretrain
from rgkeras.api.train import train

__all__ = [
    "evaluate",
    "predict",
    "pretrain",
    "train",
]
