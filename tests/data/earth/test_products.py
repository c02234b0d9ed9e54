"""Products give reflectance under what each band measures, without their clouds and extras."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from rasterio.shutil import copy

from rgkeras.data.earth.scenes import open_scene
from rgkeras.data.file_reader import prepare_file
from rgkeras.data.open import open_data
from rgkeras.data.rasters.raster import choose_bands
from rgkeras.errors import InputError
from tests.data.earth_files import land, noise, read, save_picture, save_raster

SAFE = "S2B_MSIL2A_20240608T100031_N0510_R122_T33TWM_20240608T130000.SAFE"
SIX = land(32, 32, 6).astype(np.int16)
LANDSAT = {"LC08": [2, 3, 4, 5, 6, 7], "LE07": [1, 2, 3, 4, 5, 7]}


def whole(data, preparation=None, window=None, **options):
    (entry,) = open_data(data, preparation, **options).reader.entries
    with open_scene([data.joinpath(file) for file in entry.files]) as scene:
        return scene.read(choose_bands(scene.bands, options, preparation), window)


def stored(folder, pattern):
    with rasterio.open(next(folder.glob(pattern))) as file:
        return file.read(1)


def save_bands(folder, pattern, names, values, **settings):
    for name, band in zip(names, values, strict=True):
        save_raster(folder / pattern.format(name), band[None], **settings)
    return folder


def save_sentinel(folder, values, offset):
    """As ESA lays it out, but in GeoTIFF."""
    inside = folder / "GRANULE" / "L2A_T33TWM" / "IMG_DATA"
    pattern = "R10m/T33TWM_20240608T100031_{}_10m.tif"
    save_bands(inside, pattern, ["B02", "B03", "B04", "B08"], values + offset)
    offsets = (f'<BOA_ADD_OFFSET band_id="{at}">{-offset}</BOA_ADD_OFFSET>' for at in (1, 2, 3, 7))
    (folder / "MTD_MSIL2A.xml").write_text(
        f'<n1:Level-2A_User_Product xmlns:n1="psd"><PRODUCT_URI>{SAFE}</PRODUCT_URI>'
        f"<BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE>{''.join(offsets)}"
        "</n1:Level-2A_User_Product>"
    )
    return inside


@pytest.fixture
def landsats(tmp_path):
    return [
        save_bands(tmp_path / name, name + "_L2SP_022049_SR_B{}.TIF", numbers, SIX)
        for name, numbers in LANDSAT.items()
    ]


def test_collection_2_is_reflectance_without_its_clouds(real_data):
    folder = real_data / "products" / "landsat8_collection2"
    raster = whole(folder)
    assert raster.bands.measures == ("coastal", "blue", "green", "red", "nir08", "swir1", "swir2")
    # The codes of clear land and water in this product.
    quality = stored(folder, "*QA_PIXEL.TIF")
    is_clear = np.isin(quality, [21824, 21952, 22080]) & (stored(folder, "*SR_B4.TIF") > 0)
    np.testing.assert_array_equal(~raster.missing[..., 3], is_clear)
    assert raster.missing[quality == 23888].all()  # "Clear", but in a cloud's shadow.
    metadata = json.loads(next(folder.glob("*MTL.json")).read_text())["LANDSAT_METADATA_FILE"]
    scaling = metadata["LEVEL2_SURFACE_REFLECTANCE_PARAMETERS"]
    scale, offset = (float(scaling[f"REFLECTANCE_{part}_BAND_4"]) for part in ("MULT", "ADD"))
    red = stored(folder, "*SR_B4.TIF") * scale + offset
    np.testing.assert_allclose(raster.values[is_clear, 3], red[is_clear], atol=1e-6)
    assert (~whole(folder, keep_clouds=True).missing[..., 3]).mean() > 0.6


def test_the_mask_is_found_though_only_the_bands_are_given(real_data):
    folder = real_data / "products" / "landsat8_collection2"
    given = read(sorted(folder.glob("*SR_B?.TIF")), tile=64)
    assert given.status.tolist() == read(folder, tile=64).status.tolist()
    assert "ok" not in given.status


def test_landsat_5_radiance_becomes_reflectance(real_data):
    folder = real_data / "products" / "landsat5_level1"
    raster = whole(folder)
    assert raster.bands.measures == ("blue", "green", "red", "nir", "swir1", "swir2")
    # From the MTL's range of radiance, and the Sun's distance on 14 August in USGS's table.
    radiance = -1.51 + (stored(folder, "*B4.TIF") - 1.0) * (221 + 1.51) / 254
    expected = np.pi * radiance * 1.0128**2 / (1031 * np.sin(np.radians(49.7559)))
    np.testing.assert_allclose(raster.values[..., 3], expected, atol=5e-4)


def test_level_1_allows_for_the_suns_height_and_keeps_its_30_m_grid(tmp_path):
    product = "LC09_L1TP_022049_20230101_20230102_02_T1"
    save_bands(tmp_path, product + "_B{}.TIF", [4, 5, 10], np.full((3, 8, 8), 10_000, np.uint16))
    save_raster(tmp_path / f"{product}_B8.TIF", land(16, 16, 1), 5)
    fields = "".join(
        f"REFLECTANCE_MULT_BAND_{n} = 2.0E-05\nREFLECTANCE_ADD_BAND_{n} = -0.1\n" for n in (4, 5)
    )
    metadata = tmp_path / f"{product}_MTL.txt"
    metadata.write_text(f'SPACECRAFT_ID = "LANDSAT_9"\nSUN_ELEVATION = 30.0\n{fields}')
    np.testing.assert_allclose(whole(tmp_path).values, np.full((8, 8, 2), 0.2), rtol=1e-6)
    assert whole(tmp_path, bands=["B4", "B8"]).values.shape == (16, 16, 2)
    metadata.write_text("cut short")
    with pytest.raises(InputError, match=r"MTL\.txt does not give the scale of B04"):
        read(tmp_path)


@pytest.mark.parametrize(("trained", "other"), [(0, 1), (1, 0)])
def test_landsats_agree_by_what_their_bands_measure(landsats, trained, other):
    bands = [f"B{number}" for number in [*LANDSAT.values()][trained] if number != 6]
    preparation = open_data(landsats[trained], bands=bands).preparation()
    expected = read(landsats[trained], preparation).pixels
    np.testing.assert_array_equal(read(landsats[other], preparation).pixels, expected)


def test_numbers_are_not_matched_across_sensors(landsats, tmp_path):
    eight, seven = (open_data(each).preparation() for each in landsats)
    with pytest.raises(InputError, match="knows only their numbers"):
        read(landsats[1], replace(eight, measures=()))
    stack = save_raster(tmp_path / "a.tif", SIX, names=[f"B{n}" for n in LANDSAT["LE07"]])
    with pytest.raises(InputError, match="does not say which sensor"):
        read(stack, seven)
    expected = read(landsats[1], seven).pixels
    measures = ["blue", "green", "red", "nir", "swir16", "swir22"]
    np.testing.assert_array_equal(read(stack, seven, band_names=measures).pixels, expected)
    np.testing.assert_array_equal(prepare_file(stack.read_bytes(), "LE07.tif", seven)[0], *expected)
    sentinel = save_bands(tmp_path / "s2", "S2A_33TWM_B0{}.tif", [2, 3, 4, 5, 6, 7], SIX)
    with pytest.raises(InputError, match=r"needs the bands B05 \(nir08\), B06 \(swir1\)"):
        read(sentinel, eight)


def test_a_model_from_before_reads_landsats_numbers_as_it_learnt_them(real_data, tmp_path):
    product = real_data / "products" / "landsat5_level1"
    for band in product.glob("*.TIF"):
        shutil.copy(band, tmp_path)  # With no MTL, as 0.1.0 saw it.
    old = replace(open_data(tmp_path, bands=["B1", "B2", "B3", "B6"]).preparation(), measures=())
    assert old.statistics.eight_bit
    np.testing.assert_array_equal(
        read(product, old).pixels[0, ..., 3], read(tmp_path, old).pixels[0, ..., 3]
    )
    numbers = save_bands(tmp_path / "8", "LC08_L2SP_1_SR_B{}.TIF", [2, 3], land(8, 8, 2) + 8000)
    plain = save_raster(tmp_path / "plain" / "a.tif", land(8, 8, 2) + 8000, names=["B2", "B3"])
    old = replace(open_data(plain).preparation(), measures=())
    np.testing.assert_array_equal(read(numbers, old).pixels, read(plain, old).pixels)


@pytest.mark.parametrize("trained", ["old", "new", "cog.tif", "plain.tif"])
def test_sentinel_is_the_same_however_it_comes(tmp_path, trained):
    values, names = land(32, 32), ["B02", "B03", "B04", "B08"]
    save_sentinel(tmp_path / "old", values, 0)
    save_sentinel(tmp_path / "new", values, 1000)
    save_raster(tmp_path / "cog.tif", values + 1000, names=names, scale=(1e-4, -0.1))
    save_raster(tmp_path / "plain.tif", values, names=names)
    preparation = open_data(tmp_path / trained).preparation()
    expected = read(tmp_path / trained, preparation).pixels
    for each in tmp_path.iterdir():
        np.testing.assert_allclose(read(each, preparation).pixels, expected, atol=1)


def test_a_band_given_alone_is_reflectance_too(tmp_path):
    (band,) = save_sentinel(tmp_path, land(8, 8), 1000).glob("*/*B08*")
    np.testing.assert_allclose(whole(band).values[..., 0], land(8, 8)[3] / 1e4, atol=1e-6)


def test_a_safe_folder_is_one_scene_under_its_classification_mask(tmp_path):
    inside = save_sentinel(tmp_path / SAFE, land(24, 24), 1000)
    classes = np.arange(144, dtype=np.uint8).reshape(12, 12).T % 12
    save_raster(inside / "R20m" / "T33TWM_20240608T100031_SCL_20m.tif", classes[None], 20)
    save_raster(inside / "R10m" / "T33TWM_20240608T100031_TCI_10m.tif", noise(3, 24, 24))
    for name in ("HTML/banner_1.png", "HTML/star_bg.jpg", f"{SAFE[:-5]}-ql.jpg"):
        save_picture(tmp_path / SAFE / name, noise(8, 8, 3))
    for data in (tmp_path, tmp_path / SAFE):
        assert (len(open_data(data)), open_data(data).classes) == (1, ())
    is_hidden = np.repeat([1, 1, 0, 1, 0, 0, 0, 0, 1, 1, 1, 0], 2)
    np.testing.assert_array_equal(whole(tmp_path).missing[:, 0, 0], is_hidden)
    np.testing.assert_array_equal(
        whole(tmp_path, window=(1, 3, 5, 19)).missing[:, 0, 0], is_hidden[3:22]
    )


def test_hls_has_a_mask_of_bits_and_angles_that_are_no_images(tmp_path):
    pattern = "HLS.S30.T33TWM.2024160T100031.v2.0.{}.tif"
    names = ["B02", "B03", "B04", "B8A", "SZA", "VAA"]
    save_bands(tmp_path, pattern, names, SIX[:, :8, :8])
    # Clear, cloud, beside cloud, shadow, snow, water, high aerosol, fill.
    codes = np.tile(np.array([64, 66, 68, 72, 80, 96, 192, 255], np.uint8), (1, 1, 8, 1))
    save_bands(tmp_path, pattern, ["Fmask"], codes[0])
    save_picture(tmp_path / "HLS.S30.T33TWM.2024160T100031.v2.0.jpg", noise(8, 8, 3))
    raster = whole(tmp_path)
    assert raster.bands.measures == ("blue", "green", "red", "nir08")
    assert raster.missing[0, :, 0].tolist() == [0, 1, 1, 1, 0, 0, 0, 1]


def test_a_mask_among_the_bands_is_applied_in_files_and_arrays(real_data, tmp_path):
    folder = real_data / "land_cover" / "chiapas"
    preparation = open_data(folder / "1999.tif", tile=25).preparation()
    assert preparation.bands == ("blue", "green", "red", "nir", "swir1", "swir2")
    with rasterio.open(folder / "2002.tif") as file:
        values, names = file.read(), file.descriptions
    raster = whole(folder / "2002.tif", preparation)
    np.testing.assert_array_equal(raster.missing[..., 0], values[7] > 0)
    tiles = np.moveaxis(values.reshape(8, 10, 25, 10, 25), (0, 2), (4, 2)).reshape(100, 25, 25, 8)
    is_cloudy = (tiles[..., 7] > 0).mean(axis=(1, 2)) > 0.1
    from_file = read(folder / "2002.tif", preparation)
    np.testing.assert_array_equal(np.isin(from_file.status, ["edge", "blank"]), is_cloudy)
    np.testing.assert_array_equal(
        read(tiles, preparation, band_names=names).pixels, from_file.pixels
    )

    save_raster(tmp_path / "april.tif", values[:6], names=names[:6])
    save_raster(tmp_path / "april_Fmask.tif", values[7:])
    assert open_data(tmp_path).ids.tolist() == ["april.tif"]
    np.testing.assert_array_equal(whole(tmp_path).missing, raster.missing)
    assert open_data(folder / "2002.tif", keep_clouds=True).preparation().keeps_clouds
    assert whole(folder / "2002.tif", replace(preparation, keeps_clouds=True)).missing is None


def test_netcdf_variables_and_their_dates_are_bands(real_data, tmp_path):
    folder = real_data / "products" / "netcdf"
    one_date = whole(folder / "sentinel_2_L1C_geographic.nc")
    assert (one_date.bands.names, one_date.values[-1, -1].tolist()) == (("red", "nir"), [302, 1932])
    assert open_data(folder).columns["lon"][1] == pytest.approx(-54.7505, abs=1e-4)
    two_dates = whole(folder / "PLANET_SCOPE_3D.nc")
    assert two_dates.bands.names == ("blue", "blue@2", "green", "green@2")
    copy(save_raster(tmp_path / "a.tif", SIX), tmp_path / "a.nc", driver="netCDF")
    np.testing.assert_array_equal(whole(tmp_path / "a.nc").values, np.moveaxis(SIX, 0, 2))
    (tmp_path / "a.nc").write_bytes((folder / "PLANET_SCOPE_3D.nc").read_bytes()[:2000])
    with pytest.raises(InputError, match="it is damaged"):
        read(tmp_path / "a.nc")
