"""The guide's commands: on a real product, and on scenes pieced together from EuroSAT patches."""

import json

import geopandas
import numpy as np
import rasterio
from rasterio.transform import rowcol, xy
from rasterio.warp import transform

from rgkeras.data.rasters.bands import EUROSAT
from rgkeras.tables.files import read_table
from tests.data.earth_files import ORIGIN, UTM, save_raster
from tests.guides import commands

CLASSES = ("Forest", "Industrial", "SeaLake")
ACROSS, OF_THE_MAP = 8, 6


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


def test_the_tiles(real_data, tmp_path, monkeypatch, cli):
    make_files(real_data, tmp_path)
    monkeypatch.chdir(tmp_path)
    said = [cli(*command) for command in commands("satellite-scenes.md")[OF_THE_MAP:]]

    assert "12 labels in 3 classes, and a pool of 12" in said[0]
    tiles = json.loads((tmp_path / "july.geojson").read_text())["features"]
    truth = np.repeat(CLASSES, ACROSS)
    assert np.mean([tile["properties"]["label"] for tile in tiles] == truth) >= 0.9
    assert 0 < len(read_table(tmp_path / "north.csv")["id"]) < len(tiles)
    assert len(read_table(tmp_path / "next.csv")["id"]) == 10
    assert "on 24 images" in said[-1]

    cli("predict", "runs/land", "july.tif", "--out", "tiles.tif")
    with rasterio.open("tiles.tif") as file:
        mapped = np.take(["", *CLASSES], file.read(1))
    labels = np.reshape([tile["properties"]["label"] or "" for tile in tiles], (-1, ACROSS))
    assert np.array_equal(mapped, labels.repeat(64, axis=0).repeat(64, axis=1))


def test_the_map(real_data, tmp_path, monkeypatch, cli):
    """The product has no reference, so a threshold on its green band stands for a labeller."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "landsat").symlink_to(product := real_data / "products" / "landsat8_collection2")
    with (
        rasterio.open(next(product.glob("*SR_B3.TIF"))) as green,
        rasterio.open(next(product.glob("*QA_PIXEL.TIF"))) as quality,
    ):
        values, is_clear = green.read(1), quality.read(1) & 0b11111 == 0
    truth = np.where(values < np.median(values[is_clear]), "forest", "grass")

    def fill_in(path):
        layer = geopandas.read_file(path)
        placed = layer.to_crs(green.crs).geometry
        layer.assign(label=truth[rowcol(green.transform, placed.x, placed.y)]).to_file(path)

    rows, columns = np.argwhere(is_clear)[::270].T
    points = geopandas.points_from_xy(*xy(green.transform, rows, columns), crs=green.crs)
    geopandas.GeoDataFrame({"class": truth[rows, columns]}, geometry=points).to_file("points.gpkg")
    for command in commands("satellite-scenes.md")[:OF_THE_MAP]:
        said = cli(*command)
        if command[0] == "suggest" or "--audit" in command:
            fill_in("next.gpkg" if command[0] == "suggest" else "check/audit.gpkg")

    with rasterio.open("map.tif") as file:
        mapped = np.take(["", "forest", "grass"], file.read(1))
    assert (mapped[~is_clear] == "").all()
    assert np.mean((mapped == truth)[is_clear]) > 0.8
    assert (
        json.loads((tmp_path / "runs/map2/metrics.json").read_text())["labels_used"]
        == len(rows) + 20
    )
    forest = json.loads((tmp_path / "check/diagnosis.json").read_text())["hectares"]["forest"]
    hectares = np.sum(is_clear & (truth == "forest")) * np.prod(green.res) / 10_000
    assert abs(forest["estimate"] - hectares) < forest["high"] - forest["low"] < 0.25 * hectares
    assert "By an audit of 200" in said
