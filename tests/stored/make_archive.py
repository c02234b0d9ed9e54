"""Store one of everything that a user keeps, as this version writes it.

    python -m tests.stored.make_archive tests/stored/format-3.tar.xz

Run it once for each new format, and never replace an archive.
"""

import contextlib
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from rgkeras import api
from rgkeras.labelling.record.decisions import Decisions
from rgkeras.labelling.record.examples import Examples
from rgkeras.labelling.record.log import APPROVED, FILE, LABELLING, SEARCHES, Author, Log
from rgkeras.labelling.record.log import CLASSES as CLASSES_NAMED
from rgkeras.tables.files import write_table
from tfds_builders.simulated_galaxies.simulation import CLASSES, simulate


def store_everything():
    galaxies = [simulate(7, number) for number in range(24)]
    for number, galaxy in enumerate(galaxies):
        folder = Path("galaxies", CLASSES[galaxy.label])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(galaxy.pixels[..., 0]).save(folder / f"{number}.png")
    pixels = np.stack([galaxy.pixels for galaxy in galaxies])

    api.pretrain("galaxies", "featuriser", settings={"members": 1, "pretrain_epochs": 1})
    api.train("galaxies", "run", labels=12, random=True, start_from="featuriser")
    api.index("run", pixels, "index")  # From an array, so that it records no path.
    api.diagnose("run", "galaxies", "diagnosis", audit=8)
    audited = np.loadtxt("diagnosis/audit.csv", str, delimiter=",", skiprows=1)[:, 0]
    write_table("audit.csv", [{"id": audited, "label": np.char.partition(audited, "/")[:, 0]}])
    np.savez(
        "expected.npz",
        pixels=pixels,
        p_FRI=api.predict("run", pixels)["p_FRI"],
        audited_FRI=api.diagnose("run", "galaxies", "diagnosis", labels="audit.csv")[
            "class_fractions"
        ]["FRI"]["estimate"],
        found=api.search("index", pixels[:2], 3, plain=True)["id"],
    )

    decisions, alpha = Decisions(log := Log(Path(FILE))), Author("alpha", "tab")
    bent, search = (
        decisions.add(alpha, CLASSES_NAMED, "bent"),
        decisions.add(alpha, SEARCHES, "rings"),
    )
    decisions.decide(alpha, LABELLING, bent, {"kept": None}, "chosen")
    decisions.decide(alpha, LABELLING, bent, {"undone": None}, "chosen")
    decisions.undo(alpha, decisions.ledger.revision, ())
    decisions.decide(alpha, search, APPROVED, {"found": None}, "searched")
    Examples(log).add(search, "example.png", np.arange(3), pixels[0])


def without_scratch(member):
    if Path(member.name).name in ("checkpoints", "tensorboard", ".lock"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def archive_of(store):
    """Whatever this function leaves in an empty folder, at the path on the command line."""
    with (
        tarfile.open(sys.argv[1], "x:xz", preset=9) as archive,
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        store()
        archive.add(".", filter=without_scratch)


if __name__ == "__main__":
    archive_of(store_everything)
