"""One function a command. Each takes DATA as the command does, or as NumPy arrays."""

from rgkeras.api.diagnose import diagnose as diagnose
from rgkeras.api.evaluate import evaluate as evaluate
from rgkeras.api.export import export as export
from rgkeras.api.fetch import fetch as fetch
from rgkeras.api.fetch import fetch_gibs as fetch_gibs
from rgkeras.api.fetch import fetch_skyview as fetch_skyview
from rgkeras.api.index import index as index
from rgkeras.api.label import label as label
from rgkeras.api.predict import predict as predict
from rgkeras.api.pretrain import pretrain as pretrain
from rgkeras.api.reproduce import reproduce as reproduce
from rgkeras.api.search import search as search
from rgkeras.api.serve import serve as serve
from rgkeras.api.sources import sources as sources
from rgkeras.api.suggest import suggest as suggest
from rgkeras.api.train import train as train
