import pickle
import shutil

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from numpy.testing import assert_array_equal

from rgkeras.data.open import open_data, open_labelled
from rgkeras.data.preparation import FIRST
from rgkeras.data.radio import mosaics
from rgkeras.data.radio.source_sets import on_the_map
from rgkeras.data.radio.sources import cache, finding, joining
from rgkeras.errors import InputError
from rgkeras.tables.files import write_table
from tests.radio_field import DOUBLES, make_field
from tests.radio_sky import save, sky

IDS = [*(f"{number}b" for number in range(DOUBLES)), "p0", "p1", "p2"]


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    return folder, *make_field(folder)


@pytest.fixture
def opened(field, tmp_path):
    """Open the field's catalogue, with more columns or with a table of labels."""
    folder, table, _ = field

    def open_(labels=None, more=None, **options):
        write_table(tmp_path / "rows.csv", [table | (more or {})])
        path = labels and tmp_path / "labels.csv"
        if labels:
            write_table(path, [{name: np.array(values) for name, values in labels.items()}])
        options = {"image": folder / "field.fits", **options}
        return open_labelled(tmp_path / "rows.csv", path, None, options)

    return open_


def labels_of(images):
    return {str(a): str(b) for a, b in zip(images.ids, images.labels, strict=True) if b}


def test_a_catalogue_has_an_image_for_each_source_and_none_for_a_sidelobe(opened, field):
    images = opened()
    assert images.ids.tolist() == IDS
    assert "counts are of sources" in images.title
    found = SkyCoord(images.columns["ra"], images.columns["dec"], unit="deg")
    assert found.separation(field[2]).arcsec.max() < 2
    assert images.members.ids[images.member_places() < 0].tolist() == ["x"]
    assert images.read(FIRST).status.tolist() == ["ok"] * DOUBLES + ["unresolved"] * 3


def test_a_reader_shows_a_sources_cut_and_components(opened):
    images = opened()
    cut, image = images.reader.cut(images.rows[2], FIRST)
    copy = pickle.loads(pickle.dumps(images.reader))
    assert_array_equal(cut.pixels, copy.read(images.rows[2:3], FIRST).pixels[0])
    assert image.name.endswith("field.fits")
    assert images.reader.components_of(images.rows[2]).peak.tolist() == [8, 10]


def test_only_a_table_of_hosts_gives_firm_positions(opened, monkeypatch):
    targets, prepare = [], mosaics.prepare_from
    monkeypatch.setattr(
        mosaics, "prepare_from", lambda *given: targets.append(given[1]) or prepare(*given)
    )
    for options in ({}, {"rows_are": "sources"}):
        opened(**options)[:1].read(FIRST)
    assert [target.is_host for target in targets] == [False, True]
    width = np.hypot(9, 5.4)
    assert [each.size for each in targets] == pytest.approx([16 * 1.8 + width, width], 0.01)


def test_an_association_wins_over_joining_and_rows_are_sources_over_both(opened, field):
    more = {"mine": np.array(["one" if name[0] in "01" else "" for name in field[1]["FIRST"]])}
    images = opened(more=more, columns={"group": "mine"})
    assert images.columns["components"].tolist() == [8] + [1] * 20
    apart = opened(more=more, columns={"group": "mine"}, rows_are="sources")
    assert (len(apart), len(set(apart.groups))) == (28, 21)


def test_where_keeps_whole_sources_and_lists_only_the_rows_that_meet_it(opened):
    whole, some = opened(), opened(where="Fpeak == 8 and source_size > 55")
    wide = whole.columns["size"] > 55
    assert 0 < wide.sum() < DOUBLES
    assert_array_equal(some.columns["source_flux"], whole.columns["source_flux"][wide])
    listed = some.members.ids[some.members.is_listed]
    assert listed.tolist() == [name.replace("b", "a") for name in whole.ids[wide]]
    with pytest.raises(InputError, match="Only sidelobes"):
        opened(where="id == 'x'")


@pytest.mark.parametrize("in_catalogue", [False, True])
def test_a_label_on_any_component_labels_its_source(opened, field, caplog, in_catalogue):
    given = {"0a": "A", "1a": "A", "1b": "A", "2a": "A", "2b": "B", "3b": "B", "x": "B"}
    if in_catalogue:
        images = opened(more={"label": np.array([given.get(n, "") for n in field[1]["FIRST"]])})
    else:
        images = opened({"id": list(given), "label": list(given.values())})
    assert labels_of(images) == {"0b": "A", "1b": "A", "3b": "B"}
    assert "sources with conflicting labels, left unlabelled: 2b" in caplog.text


@pytest.mark.parametrize("ids", [{}, {"id": ["k", "l", "m", "n"]}])
def test_labels_at_hosts_or_lobes_carry_over_to_a_mosaic(field, tmp_path, ids):
    folder, table, hosts = field
    ra, dec = (
        np.array([host[11], host[12], table[name][0], host[5] + 0.02])
        for host, name in ((hosts.ra.deg, "RAJ2000"), (hosts.dec.deg, "DEJ2000"))
    )
    given = {name: np.array(values) for name, values in ids.items()}
    write_table(tmp_path / "l.csv", [given | {"RA": ra, "Dec": dec, "label": np.array([*"ABCD"])}])
    images = open_labelled(folder / "field.fits", tmp_path / "l.csv", None, {})
    images = images[images.is_labelled]
    found = SkyCoord(images.columns["ra"], images.columns["dec"], unit="deg")
    nearest = found.match_to_catalog_sky(hosts)[0].tolist()
    assert dict(zip(nearest, images.labels.tolist(), strict=True)) == {11: "A", 12: "B", 0: "C"}


def test_another_tables_row_numbers_do_not_outweigh_its_positions(opened, field):
    hosts = field[2][[7, 9]]
    labels = {"id": [1, 2], "ra": hosts.ra.deg, "dec": hosts.dec.deg, "label": ["A", "B"]}
    images = opened(labels, {"id": np.arange(28)})
    assert images.labels[[7, 9]].tolist() == ["A", "B"]
    assert images.is_labelled.sum() == 2
    with pytest.raises(InputError, match="no position lies on one"):
        opened(labels | {"ra": [1, 2]})


def test_a_row_with_no_id_is_named_by_its_position(opened, field, caplog):
    ra, dec = [*field[2].ra.deg[:2], 10.5], [*field[2].dec.deg[:2], -3.25]
    opened({"ra": ra, "dec": dec, "label": ["A", "B", "A"]})
    assert "positions that match no source: 10.5 -3.25." in caplog.text


def test_ids_serve_whatever_the_positions_are(opened):
    labels = {"id": ["0a", "gone"], "ra": ["here", "there"], "dec": [1, 2], "label": ["A", "B"]}
    assert labels_of(opened(labels)) == {"0b": "A"}


def test_a_large_image_is_a_mosaic_and_a_small_one_a_cutout(field, tmp_path):
    images = open_data(field[0] / "field.fits")
    found = SkyCoord(images.columns["ra"], images.columns["dec"], unit="deg")
    assert len(images) == 15
    assert field[2].match_to_catalog_sky(found)[1].arcsec.max() < 2
    assert open_data(field[0] / "field.fits", mosaic=False).ids.tolist() == ["field.fits"]
    save(tmp_path / "small.fits", sky(), ra=10)
    assert open_data(tmp_path).ids.tolist() == ["small.fits"]
    assert open_data(tmp_path, mosaic=True).ids[0].startswith("J00")
    shutil.copy(field[0] / "field.fits", tmp_path)
    with pytest.raises(InputError, match=r"field\.fits is a mosaic.* small\.fits is a cutout"):
        open_data(tmp_path)
    assert set(open_data(tmp_path, mosaic=True).ids) > set(images.ids)


def test_a_noise_map_beside_a_mosaic_is_not_searched(field, tmp_path):
    shutil.copy(field[0] / "field.fits", tmp_path)
    save(tmp_path / "field.rms.fits", sky(), ra=10)
    assert len(open_data(tmp_path)) == 15


def test_a_mosaic_is_searched_again_only_if_it_or_the_cache_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("RGKERAS_CACHE_DIR", str(tmp_path / "cache"))
    calls, find = [], finding.find_components
    monkeypatch.setattr(finding, "find_components", lambda *given: calls.append(1) or find(*given))
    save(path := tmp_path / "a.fits", sky(), BUNIT="Jy/beam")
    first, second = (open_data(path, mosaic=True).columns["source_flux"] for _ in range(2))
    assert (len(calls), second.tolist()) == (1, first.tolist())
    assert second.dtype.metadata == {"unit": "Jy"}
    next((tmp_path / "cache").rglob("*.npz")).write_bytes(b"PK\x03\x04")
    assert_array_equal(open_data(path, mosaic=True).columns["source_flux"], first)
    path.unlink()
    save(path, sky([]))
    with pytest.raises(InputError, match="has no sources"):
        open_data(path, mosaic=True)
    assert len(calls) == 3


def test_a_large_catalogue_is_joined_again_only_if_it_changed(opened, field, monkeypatch):
    monkeypatch.setattr(cache, "WORTH_KEEPING", 10)
    calls, join = [], joining.join
    monkeypatch.setattr(joining, "join", lambda parts: calls.append(1) or join(parts))
    assert opened().ids.tolist() == opened().ids.tolist() == IDS
    assert len(calls) == 1
    assert "x" in opened(more={"p(S)": np.zeros(28)}).ids


def test_sources_on_no_mosaic_are_set_aside_before_any_is_read(opened, field):
    dec = field[1]["DEJ2000"] + np.isin(field[1]["FIRST"], ["p0", "p2"])
    assert on_the_map(opened(more={"DEJ2000": dec})).ids.tolist() == [*IDS[:DOUBLES], "p1"]
    with pytest.raises(InputError, match="lies on a mosaic"):
        on_the_map(opened(more={"DEJ2000": -dec}))


def test_the_files_of_one_source_stay_on_one_side_of_a_split(field, tmp_path):
    files = np.strings.add(field[1]["FIRST"], ".fits")
    write_table(tmp_path / "files.csv", [{"file": files, **field[1]}])
    images = open_data(tmp_path / "files.csv")
    group = dict(zip(images.ids, images.groups, strict=True))
    assert group["4a.fits"] == group["4b.fits"]
    assert (len(images), len(set(images.groups))) == (28, 16)
