"""Tiny archives in the published formats."""

import hashlib
import io
import pickle
import tarfile
from dataclasses import replace

import numpy as np
from PIL import Image

from rgkeras.data.named.registry import DATA_SETS, Download

CODES = ["100", "102", "104", "110", "112", "200", "201", "210", "300", "310"]


def cutout(seed):
    pixels = np.zeros((150, 150), np.uint8)
    pixels[60:80, 70:100] = np.random.default_rng(seed).integers(256, size=(20, 30))
    return pixels


def write_batches(path, batches):
    """As NumPy 1 pickled them, which is how they were published."""
    with tarfile.open(path, "w:gz") as tar:
        for name, batch in batches.items():
            content = pickle.dumps(batch, 3).replace(b"numpy._core", b"numpy.core")
            member = tarfile.TarInfo(f"batches/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


def mirabest_batch(numbers):
    """Source `n` has the pixels `cutout(n)`, the code `CODES[n % 10]` and the RA `n + 0.947`."""
    names = [f"{CODES[n % 10]}_{n:03}.947-005.386_0.0739_0250.34.png" for n in numbers]
    return {
        "data": [cutout(n) for n in numbers],
        "labels": [n % 10 for n in numbers],
        "filenames": [np.str_(f"./MiraBest_data/{name}") for name in names],
        "batch_label": "a batch",
    }


def write_mirabest(folder):
    batches = {
        "data_batch_2": mirabest_batch(range(10, 20)),
        "batches.meta": {"label_names": CODES},
        "test_batch": mirabest_batch(range(20, 30)),
        "data_batch_1": mirabest_batch(range(10)),
    }
    return write_batches(folder / "MiraBest_full_batches.tar.gz", batches)


def write_tree(folder, names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(seed).integers(256, size=(12, 10, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / name)
    return folder


def write_uc_merced(manual, each=5, suffix=".tif"):
    names = [f"{kind}/{kind}{n:02}{suffix}" for kind in ("beach", "river") for n in range(each)]
    return write_tree(manual / "UCMerced_LandUse" / "Images", names)


def publish(name, archive=None, split_lists=()):
    """Make these files the published ones of a data set. The `site` fixture undoes it."""

    def entry(old, path):
        return Download(old.url, f"md5:{hashlib.md5(path.read_bytes()).hexdigest()}")

    data_set = DATA_SETS[name]
    DATA_SETS[name] = replace(
        data_set,
        archive=entry(data_set.archive, archive) if archive else data_set.archive,
        split_lists=tuple(map(entry, data_set.split_lists, split_lists)) or data_set.split_lists,
    )
