import io
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.windows import Window

from rgkeras.data.earth.scenes import open_scene
from rgkeras.data.file_reader import prepare_file
from rgkeras.data.open import open_data
from rgkeras.data.rasters.raster import choose_bands
from rgkeras.errors import InputError
from tests.data.earth_files import ORIGIN, UTM, land, noise, read, save_picture, save_raster


def save_vrt(path, sources, side=32):
    bands = "".join(
        f'<VRTRasterBand dataType="UInt16" band="{number}"><Description>{name}</Description>'
        f'<SimpleSource><SourceFilename relativeToVRT="1">{source}</SourceFilename>'
        "<SourceBand>1</SourceBand></SimpleSource></VRTRasterBand>"
        for number, (name, source) in enumerate(sources.items(), 1)
    )
    path.write_text(
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>{UTM}</SRS>'
        f"<GeoTransform>{ORIGIN[0]},10,0,{ORIGIN[1]},0,-10</GeoTransform>{bands}</VRTDataset>"
    )
    return path


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("landsat/RGB.byte.tif", 64),
        ("gibs/MODIS_Terra_CorrectedReflectance_TrueColor_1.jpg", 128),
        ("gibs/california_fire1.jpeg", 256),
        ("gibs/MODIS-Terra-CorrectedReflectance-TrueColor_2020-09-27.jpeg", 256),
    ],
)
def test_tiles_are_rasterios_windows(real_data, name, side):
    path = real_data / "geo_samples" / name
    images = open_data(path, tile=side)
    prepared = images.read(images.preparation())
    corners = zip(images.columns["x"], images.columns["y"], strict=True)
    with rasterio.open(path) as scene:
        assert (images.columns["width"] * images.columns["height"]).sum() == np.prod(scene.shape)
        for (x, y), pixels, status in zip(corners, prepared.pixels, prepared.status, strict=True):
            window = np.moveaxis(scene.read(window=Window(x, y, side, side)), 0, 2)
            share = (window.max(axis=2) > 4).sum() / side**2
            assert status == ("ok" if share > 0.9 else "edge" if share > 0.05 else "blank")
            if status != "blank":
                np.testing.assert_array_equal(pixels[: len(window), : window.shape[1]], window)


def test_a_world_file_places_a_picture(tmp_path):
    save_picture(tmp_path / "day.jpg", noise(20, 40, 3))
    (tmp_path / "day.jgw").write_text("0.5\n0\n0\n-0.5\n-89.75\n44.75\n")
    images = open_data(tmp_path)
    assert (images.columns["lon"][0], images.columns["lat"][0]) == (-80, 40)
    assert images.preparation().resolution == pytest.approx(55_600, rel=0.01)


@pytest.mark.parametrize(
    ("dtype", "fill", "nodata"),
    [
        ("uint16", 65535, 65535),
        ("uint16", 0, None),
        ("int16", -9999, None),
        ("float32", np.nan, None),
        ("float64", np.finfo(float).min, np.finfo(float).min),
    ],
)
def test_nodata_gets_a_status_and_no_say_in_the_stretch(tmp_path, dtype, fill, nodata):
    values = land(32, 96).astype(dtype)
    values[..., 48:] = fill
    images = open_data(save_raster(tmp_path / "a.tif", values, nodata=nodata), tile=32)
    preparation = images.preparation()
    prepared = images.read(preparation)
    assert prepared.status.tolist() == ["ok", "edge", "blank"]
    assert not prepared.pixels[1, :, 16:].any()
    assert 100 < min(preparation.statistics.black) < max(preparation.statistics.white) < 10_000


def test_a_vrt_is_one_scene(tmp_path):
    values, names = land(32, 32, 2), ["vv", "vh"]
    for name, band in zip(names, values, strict=True):
        save_raster(tmp_path / "radar" / f"{name}.tif", band[None])
    save_vrt(tmp_path / "radar" / "both.vrt", {name: f"{name}.tif" for name in names})
    assert open_data(tmp_path / "radar").ids.tolist() == ["both.vrt"]
    stacked = save_raster(tmp_path / "stack.tif", values, names=names)
    np.testing.assert_array_equal(read(tmp_path / "radar").pixels, read(stacked).pixels)


def test_a_vrt_reads_only_local_rasters_and_is_no_upload(tmp_path):
    preparation = open_data(save_raster(tmp_path / "a.tif", land(32, 32, 1))).preparation()
    (tmp_path / "notes.txt").write_text("not a raster")
    for source in ["missing.tif", "notes.txt", "b.vrt"]:
        with pytest.raises(InputError, match="is not a raster file on this machine"):
            read(save_vrt(tmp_path / "b.vrt", {"band1": source}), preparation)
    upload = save_vrt(tmp_path / "c.vrt", {"band1": tmp_path / "a.tif"}).read_bytes()
    with pytest.raises(InputError, match="only points at other files"):
        prepare_file(upload, "c.tif", preparation)


@pytest.mark.parametrize(
    ("side", "options", "message"),
    [
        (2_000_000, {}, "it claims 2,000,000 × 2,000,000 pixels"),
        (400_000, {"tile": 8}, "past the limit of 2,000,000"),
    ],
)
def test_an_enormous_scene_is_refused(tmp_path, side, options, message):
    save_raster(tmp_path / "a.tif", land(8, 8, 1))
    with pytest.raises(InputError, match=message):
        read(save_vrt(tmp_path / "a.vrt", {"red": "a.tif"}, side), **options)


def test_a_tiff_too_large_to_read_whole_is_refused(tmp_path):
    shape = {"width": 60_000, "height": 60_000, "count": 3, "dtype": "uint8"}
    sparse = {"tiled": True, "sparse_ok": True, "blockxsize": 2048, "blockysize": 2048}
    rasterio.open(tmp_path / "a.tif", "w", **shape, **sparse).close()
    with pytest.raises(InputError, match="claims to be an image of over 400 MB"):
        read(tmp_path / "a.tif")


def test_a_named_fourth_band_is_not_transparency(tmp_path):
    names = ["Red", "Green", "Blue", "NIR"]
    values = noise(4, 16, 16)
    values[3, :8] = 0
    prepared = read(save_raster(tmp_path / "a.tif", values, names=names))
    assert prepared.status[0] == "ok"
    np.testing.assert_array_equal(prepared.pixels[0], np.moveaxis(values, 0, 2))


def test_original_uc_merced_tiffs_are_what_pillow_reads(real_data):
    folder = real_data / "ucmerced_tiffs"
    images = open_data(folder)
    prepared = images.read(replace(images.preparation(), size=64))
    for name, pixels in zip(images.ids, prepared.pixels, strict=True):
        np.testing.assert_array_equal(
            pixels, Image.open(io.BytesIO((folder / name).read_bytes())).resize((64, 64))
        )


@pytest.mark.parametrize(
    "window", [(3, 5, 20, 7), (-4, -9, 50, 12), (30, 10, 9, 40), (-9, 2, 9, 3)]
)
def test_a_window_may_overhang_the_scene_on_any_side(tmp_path, window):
    path = save_raster(tmp_path / "a.tif", land(24, 36), scale=(1e-4, -0.1))
    with open_scene([path]) as scene:
        raster = scene.read(choose_bands(scene.bands, {}, None), window)
    with rasterio.open(path) as file:
        stored = np.moveaxis(file.read(window=Window(*window), boundless=True), 0, 2)
    np.testing.assert_allclose(raster.values, np.where(stored, stored * 1e-4 - 0.1, 0), atol=1e-7)
    np.testing.assert_array_equal(False if raster.missing is None else raster.missing, stored == 0)
