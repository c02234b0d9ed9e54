"""What all the builders share: finding and checking the source, and noticing when it changes."""

import abc
import io
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from numpy.typing import NDArray
from PIL import Image

from rgkeras.console import log
from rgkeras.data.named.registry import DATA_SETS, DataSet, Download, Provenance
from rgkeras.errors import InputError
from rgkeras.fetching.client import Client, DownloadError
from rgkeras.files import atomic

Example = dict[str, Any]
Splits = Mapping[str, Iterable[Example]]

CUTOUT_SHAPE = (150, 150, 1)

# TFDS would look for every data set in its public bucket first.
tfds.core.utils.gcs_utils._is_gcs_disabled = True


def png(pixels: NDArray[np.uint8]) -> bytes:
    """Encode an image. TFDS would do it too, several times more slowly."""
    buffer = io.BytesIO()
    Image.fromarray(pixels.squeeze()).save(buffer, "png", compress_level=1)
    return buffer.getvalue()


def number(doc: str) -> tfds.features.Tensor:
    """A float64 feature. Stored as bytes, since a record's own floats have only 32 bits."""
    return tfds.features.Tensor(shape=(), dtype=np.float64, encoding="bytes", doc=doc)


class BaseBuilder(tfds.core.GeneratorBasedBuilder):
    """A builder for one entry of `DATA_SETS`. Every example has an `image` and a unique `id`."""

    HOMEPAGE: str | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.name in DATA_SETS:
            cls.VERSION = tfds.core.Version(DATA_SETS[cls.name].version)

    @property
    def data_set(self) -> DataSet:
        return DATA_SETS[self.name]

    @abc.abstractmethod
    def features(self) -> dict[str, Any]:
        """Every feature but `id`."""

    @abc.abstractmethod
    def read_splits(self, source: Path, notes: list[str]) -> Splits:
        """Each split's examples. Add to `notes` whatever results must say about them."""

    def check(self, archive: Path, notes: list[str]) -> None:
        """Refuse an archive that is not the published one."""
        published = self.data_set.archive
        if published and not published.matches(archive):
            raise InputError(
                f"{archive} is cut short or is not the published archive (its checksum differs); "
                f"delete it and download {published.url} again."
            )

    def download_and_prepare(
        self, *, download_config: tfds.download.DownloadConfig | None = None, **options: Any
    ) -> None:
        """As in TFDS, but a data set whose source has changed is built again."""
        config = download_config or tfds.download.DownloadConfig()
        self._downloads = Path(options.get("download_dir") or self.data_dir_root / "downloads")
        self._manual_dir = Path(config.manual_dir or self._downloads / "manual").resolve()
        self._built = Provenance.load(Path(self.data_dir))
        self._cap = config.max_examples_per_split
        with ExitStack() as stack:
            if self._built and self._built.is_stale(self.data_set, self._manual_dir):
                stack.enter_context(_set_aside(Path(self.data_dir)))
                self.info.set_splits(tfds.core.SplitDict([]))
            try:
                super().download_and_prepare(download_config=config, **options)
            except InputError as error:
                if "tensorflow_datasets.scripts.cli.build" in sys.modules:
                    sys.exit(f"error: {error}")  # `tfds build` would bury it in a traceback.
                raise

    def _info(self) -> tfds.core.DatasetInfo:
        features = {"id": tfds.features.Text(), **self.features()}
        return self.dataset_info_from_configs(
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("image", "label") if "label" in features else None,
            homepage=self.HOMEPAGE,
            license=self.data_set.licence,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        folder = self._source_folder()
        source = self.data_set.source_in(folder) or folder
        provenance = Provenance(str(folder), self.data_set.stamp(folder), notes=[])
        if source.is_file():
            self.check(source, provenance.notes)
        splits = self.read_splits(source, provenance.notes)
        if self._cap is not None:
            provenance.notes.append(f"built with at most {self._cap:,} images a split")
        provenance.save(Path(self.data_dir))
        return {name: self._generate_examples(examples) for name, examples in splits.items()}

    def _generate_examples(self, examples: Iterable[Example]) -> Iterator[tuple[str, Example]]:
        for example in examples:
            yield example["id"], example

    def _source_folder(self) -> Path:
        """The manual folder, the last build's folder, or else the one that downloads go to."""
        earlier = [Path(self._built.folder)] if self._built else []
        downloads = self._downloads.resolve() / self.name
        for folder in (self._manual_dir, *earlier):
            if self.data_set.source_in(folder):
                return folder
        if self.data_set.archive:
            for published in (*self.data_set.split_lists, self.data_set.archive):
                if not (downloads / published.name).exists():
                    self._download(published, downloads / published.name)
        return downloads

    def _download(self, published: Download, path: Path) -> None:
        log.info(f"Downloading {published.url}")
        try:
            with atomic(path) as scratch:
                Client(attempts=2).save(published.url, scratch)
                if not published.matches(scratch):
                    raise DownloadError(f"{published.url} sent a file with the wrong checksum")
        except DownloadError as error:
            raise InputError(
                f"{self.name} is not in {self._manual_dir} and cannot be downloaded: {error}. Put "
                f"{' or the folder '.join(self.data_set.source_names)} there, or name the folder "
                "that holds it with --manual-dir."
            ) from None


@contextmanager
def _set_aside(built: Path) -> Iterator[None]:
    """Move a build out of the way, and put it back unless the block makes a new one."""
    with tempfile.TemporaryDirectory(prefix=".", dir=built.parent) as folder:
        old = built.rename(Path(folder) / built.name)
        try:
            yield
        finally:
            if not built.exists():
                old.rename(built)
