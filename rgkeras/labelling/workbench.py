"""Everything that the page works on, in one folder."""

from pathlib import Path

from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import Data
from rgkeras.data.options import DataOptions
from rgkeras.inference.model import Model
from rgkeras.labelling.archive import Archive
from rgkeras.labelling.explore.layout import stored_layout
from rgkeras.labelling.explore.maps import maps_of
from rgkeras.labelling.finish.finisher import Finisher
from rgkeras.labelling.finish.subject import Subject
from rgkeras.labelling.quick_model import QuickModel
from rgkeras.labelling.record.decisions import Decisions
from rgkeras.labelling.record.examples import Examples
from rgkeras.labelling.record.log import Log
from rgkeras.labelling.record.ties import follow_images, mark_decisions
from rgkeras.labelling.tabs import Tabs
from rgkeras.search.index import Index
from rgkeras.search.indexing import describe_source, update
from rgkeras.search.store import Store


class Workbench:
    """Making one brings the index, the decisions and the map up to date with the images."""

    def __init__(
        self,
        folder: Path,
        log: Log,
        model: Model,
        images: ImageSet,
        data: Data,
        options: DataOptions,
        is_start: bool = False,
    ) -> None:
        store = Store.for_model(folder / "index", model)
        mark_decisions(log, images, store)
        update(store, images, *describe_source(data, options))
        self.archive, self.options = Archive(images, Index(store)), options
        self.ledger = follow_images(log, self.archive.images, store)
        self.decisions, self.examples, self.tabs = (
            Decisions(log, self.ledger),
            Examples(log),
            Tabs(),
        )
        self.layout = stored_layout(self.archive, folder / "layout.npz")
        self.maps = maps_of(self.archive, self.layout)
        subject = Subject.of(images, model, data, options, is_start)
        self.finisher = Finisher(folder / "models", subject, self.archive, self.ledger)
        self._quick: dict[tuple[int, int], QuickModel] = {}

    def quick_model(self, task: int) -> QuickModel:
        """The last one is kept, with whatever it has worked out."""
        if (key := (task, self.ledger.revision)) not in self._quick:
            self._quick = {key: QuickModel(self.archive, task, self.ledger.of(task))}
        return self._quick[key]
