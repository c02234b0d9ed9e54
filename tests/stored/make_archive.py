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
from rgkeras.labelling.decisions import APPROVED, FILE, LABELLING, Decisions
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

    decisions = Decisions(Path(FILE))
    bent, search = decisions.name("class", "bent"), decisions.name("search", "rings")
    decisions.decide(LABELLING, "kept", bent, None, "chosen")
    decisions.decide(LABELLING, "undone", bent, None, "chosen")
    decisions.decide(LABELLING, "undone", None, bent, "chosen")
    decisions.decide(search, "found", APPROVED, None, "searched")
    decisions.add_upload(search, "example.png", np.arange(3), pixels[0])


def without_scratch(member):
    if Path(member.name).name in ("checkpoints", "tensorboard", ".lock"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with (
        tarfile.open(sys.argv[1], "x:xz") as archive,
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        store_everything()
        archive.add(".", filter=without_scratch)
