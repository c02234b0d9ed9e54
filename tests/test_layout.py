"""What import-linter does not hold: small folders, no circles, and a checkout for any system."""

import re
import subprocess
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
SOURCE = [path for name in ("rgkeras", "tfds_builders") for path in (ROOT / name).rglob("*.py")]


def test_no_folder_has_more_than_fifteen_files():
    assert max(Counter(path.parent for path in SOURCE).values()) <= 15


def test_no_modules_import_each_other():
    graph = grimp.build_graph("rgkeras", "tfds_builders", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 200


def test_nothing_is_for_unix_alone_or_private_to_a_library():
    listing = subprocess.run(["git", "ls-files", "-s"], cwd=ROOT, capture_output=True, text=True)
    assert not re.findall(r"(?m)^120000 .*", listing.stdout)  # A symbolic link's mode.
    banned = re.compile(r"os\.pread|import (?:fcntl|faiss)|from (?:numpy|rasterio)\._")
    assert not [path.name for path in SOURCE if banned.search(path.read_text(encoding="utf-8"))]
