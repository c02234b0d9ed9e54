from datetime import date

import numpy as np
import pytest
import rasterio

from rgkeras.api.fetch import fetch
from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from tests.fetching import services
from tests.loopback import serving

TERRA, LAND_COVER, *_ = services.LAYERS
CANARIES = (-18, 27, -13.5, 31.5)  # Exactly level 6, row 13, column 36.


@pytest.fixture
def service():
    with serving(services.gibs) as running:
        yield running


@pytest.fixture
def get(service, tmp_path):
    def run(layer=TERRA, **options):
        service.requests.clear()
        usual = {"box": CANARIES, "dates": "2020-09-27", "resolution": 1000}
        usual |= {"server": service.url, "rate": 100, "attempts": 2}
        return fetch("gibs", layer, tmp_path / "out", **usual | options)

    return run


def names(fetched):
    return sorted(path.name for path in fetched.data.glob("[!.]*"))


def test_the_documented_tile(get, service):
    fetched = get()
    path = f"/wmts/epsg4326/best/{TERRA}/default/2020-09-27/250m/6/13/36.jpg"
    assert [request.path for request in service.requests] == [path]
    with rasterio.open(fetched.data / "2020-09-27_z6_r13_c36.tif") as tile:
        assert (tuple(tile.bounds), tile.crs) == (CANARIES, "EPSG:4326")


@pytest.mark.parametrize("layer", [TERRA, "OSM_Land_Mask", "Snow"])
def test_every_pixel_is_where_it_belongs_and_the_folder_is_data(get, layer):
    fetched = get(layer, box=(-5, -1, 1, 1), resolution=2000)
    assert fetched.saved == 2 * 2
    for path in fetched.data.glob("*.tif"):
        with rasterio.open(path) as tile:
            for row, column in np.random.default_rng(0).integers(512, size=(20, 2)):
                expected = services.earth_colour(*tile.xy(row, column))[:3].astype(int)
                window = ((row, row + 1), (column, column + 1))
                assert np.abs(tile.read(window=window).ravel() - expected).max() <= 4
    images = open_data(fetched.data)
    assert images.ids.tolist() == names(fetched)
    assert images.preparation().colour == (0, 1, 2)
    assert set(images.read(images.preparation()).status) == {"ok"}


@pytest.mark.parametrize("layer", [TERRA, "Snow"])
def test_empty_tiles_are_dropped_and_gaps_are_masked(get, service, layer):
    """Data ends at 10° east, within the second of three tiles."""
    fetched = get(layer, box=(5, 1, 15, 2))
    assert (fetched.saved, fetched.empty) == (2, 1)
    with rasterio.open(fetched.data / names(fetched)[1]) as tile:
        assert (tile.dataset_mask() > 0).mean() == pytest.approx(1 / 4.5, abs=0.02)
    assert get(layer, box=(5, 1, 15, 2)) == fetched
    assert not any(request.path.endswith(("png", "jpg")) for request in service.requests)


def test_max_empty(get):
    assert get(box=(5, 1, 15, 2), max_empty=0.5).saved == 1


def test_dates(get):
    fetched = get(dates="1999-12-28..2000-01-09, 2010-05-05", every=5)
    days = [name[:10] for name in names(fetched)]
    assert (days, fetched.empty) == (["2000-01-02", "2000-01-07", "2010-05-05"], 1)


def test_dates_that_snap_to_one_period_give_one_file(get):
    fetched = get(LAND_COVER, dates="2020-03-01..2020-03-03")
    assert (fetched.saved, names(fetched)) == (1, ["2020-01-01_z6_r13_c36.tif"])


def test_todays_imagery_is_asked_for_again(get, service):
    get(dates=date.today())
    get(dates=date.today())
    assert len(service.requests) == 1


def test_a_box_may_cross_the_date_line_and_reach_the_poles(get, service):
    get(box=(170, -90, -170, 90), resolution=8000)
    places = {request.path.split("250m/")[1] for request in service.requests}
    assert places == {f"3/{row}/{column}.jpg" for row in range(5) for column in (0, 9)}


def test_a_broken_tile_is_never_kept(get, service, tmp_path):
    service.respond = lambda request: (200, services.gibs(request)[1][:2000])
    with pytest.raises(InputError, match="sent no sound tile"):
        get()
    assert not list((tmp_path / "out").glob("*.tif"))
    service.respond = services.gibs
    assert get().saved == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "Fog"}, "no tiled image layer 'Fog'"),
        ({"layer": "MODIS_Aqua_CorrectedReflectance_TrueColor"}, "LAYER does not exist"),
        ({"box": (0, 10, 5, 5)}, "--box must be"),
        ({"box": (0, 1, 2)}, "--box must be"),
        ({"dates": "27/09/2020"}, "is not like 2020-09-27"),
        ({"dates": "2020-02-02..2020-01-01"}, "ends before"),
        ({"dates": ()}, "give --dates"),
        ({"dates": "1990-01-01"}, "no imagery"),
        ({"resolution": 10}, "finer than this layer's 245 m"),
        ({"box": (-180, -90, 180, 90), "dates": "2001-01-01..2020-01-01"}, "limit is 1,000,000"),
    ],
)
def test_refusals(get, options, message):
    with pytest.raises(InputError, match=message):
        get(**options)
