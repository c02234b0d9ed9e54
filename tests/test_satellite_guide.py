"""The guide's commands, on two scenes pieced together from EuroSAT patches."""

import json

import numpy as np
import rasterio
from rasterio.warp import transform

from rgkeras.data.rasters.bands import EUROSAT
from rgkeras.tables.files import read_table
from tests.data.earth_files import ORIGIN, UTM, save_raster
from tests.guides import commands

CLASSES = ("Forest", "Industrial", "SeaLake")
ACROSS = 8


def scene(real_data, first):
    """A row of patches for each class, and each patch's (lon, lat, class)."""
    patches, places = [], []
    for row, name in enumerate(CLASSES):
        files = sorted((real_data / "geo_samples" / "eurosat_ms" / name).iterdir())
        patches.append([])
        for column, path in enumerate(files[first : first + ACROSS]):
            with rasterio.open(path) as file:
                patches[-1].append(file.read())
            east, north = ORIGIN[0] + 640 * column + 300, ORIGIN[1] - 640 * row - 300
            (lon,), (lat,) = transform(UTM, "EPSG:4326", [east], [north])
            places.append((lon, lat, name))
    return np.block(patches), places


def make_files(real_data, folder):
    june, places = scene(real_data, 0)
    for name, band in zip(EUROSAT, june, strict=True):
        step = 1 if name in ("B02", "B03", "B04", "B08") else 2
        save_raster(folder / "june" / f"T33UUP_{name}.tif", band[None, ::step, ::step], 10 * step)
    points = [
        {"geometry": {"type": "Point", "coordinates": [lon, lat]}, "properties": {"class": name}}
        for lon, lat, name in places[::2]
    ]
    (folder / "labels.geojson").write_text(json.dumps({"features": points}))
    july, places = scene(real_data, ACROSS)
    save_raster(folder / "july.tif", july, names=EUROSAT)
    rows = [",".join(map(str, place)) for place in places]
    (folder / "checked.csv").write_text("\n".join(["lon,lat,label", *rows]))


def test_the_guide(real_data, tmp_path, monkeypatch, cli):
    make_files(real_data, tmp_path)
    monkeypatch.chdir(tmp_path)
    said = [cli(*command) for command in commands("satellite-scenes.md")]

    assert "12 labels in 3 classes, and a pool of 12" in said[0]
    tiles = json.loads((tmp_path / "july.geojson").read_text())["features"]
    truth = np.repeat(CLASSES, ACROSS)
    assert np.mean([tile["properties"]["label"] for tile in tiles] == truth) >= 0.9
    assert 0 < len(read_table(tmp_path / "north.csv")["id"]) < len(tiles)
    assert len(read_table(tmp_path / "next.csv")["id"]) == 10
    assert "on 24 images" in said[-1]
