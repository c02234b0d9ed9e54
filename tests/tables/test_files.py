import csv
import gzip
import subprocess
import sys

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rgkeras.errors import InputError
from rgkeras.tables import delimited
from rgkeras.tables.columns import numbers, unit_of, with_unit
from rgkeras.tables.files import is_table, read_table, write_table

SAVED = {
    "plain": "name,RA,Maj\na b,1.5,1250.5\né,-2.25,\n",
    "semicolons": "name;RA;Maj\r\na b;1,5;1.250,5\r\né;-2,25;\r\n",
    "byte-order mark": "\ufeffname,RA,Maj\na b,1.5,1250.5\né,-2.25,\n",
    "titles": "My sources,,\nMade by me, in 2024\n\nname,RA,Maj\na b,1.5,1250.5\né,-2.25,\n",
    "blank rows": "\nname,RA,Maj,\n,,,\na b,1.5,1250.5,\n  \né,-2.25,,\n,,,\n",
    "tabs": "name\tRA\tMaj\na b \t 1.5\t1250.5\né\t−2.25\tn/a\n",
    "quotes": '"name","RA","Maj"\n"a b","1,5","1,250.5"\n"é","-2,25"\n',
    "comments": "# made today\n#name,RA,Maj\na b,1.5,1250.5\n# a remark\né,-2.25,\n",
    "excel hint": "sep=;\nname;RA;Maj\na b;1.5;1250.5\né;-2.25;\n",
    "units": "name|RA|Maj\n\n |deg|arcsec\n---|---|---\na b|1.5|1250.5\né|-2.25|\n",
    "spaces": '#  name    RA     Maj\n  "a b"   1.5  1250.5\n      é -2.25     nan\n',
    "title like a header": "Name,My sources\nname,RA,Maj\na b,1.5,1250.5\né,-2.25,\n",
    "two files joined": "name,RA,Maj\na b,1.5,1250.5\nname,RA,Maj\né,-2.25,\n",
}


@pytest.fixture(params=["csv", "pandas"], autouse=True)
def parser(request, monkeypatch):
    """Every test is also run as if its table were long, in blocks of two rows."""
    if request.param == "pandas":
        monkeypatch.setattr(delimited, "_is_long", lambda file: True)
        monkeypatch.setattr(delimited, "_BLOCK_ROWS", 2)


def saved(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


@pytest.mark.parametrize("way", SAVED)
def test_ordinary_ways_of_saving_give_one_table(tmp_path, way):
    table = read_table(saved(tmp_path, SAVED[way]))
    assert list(table) == ["name", "RA", "Maj"]
    assert table["name"].tolist() == ["a b", "é"]
    assert_array_equal([table["RA"], table["Maj"]], [[1.5, -2.25], [1250.5, np.nan]])


def test_names_that_look_like_numbers_are_kept(tmp_path):
    text = "id,code,serial,label,n\n1.10,007,12345678901234567891,1,3\n1.1,8,2,,4\n"
    table = {name: each.tolist() for name, each in read_table(saved(tmp_path, text)).items()}
    assert table == {
        "id": ["1.10", "1.1"],
        "code": ["007", "8"],
        "serial": ["12345678901234567891", "2"],
        "label": ["1", ""],
        "n": [3, 4],
    }


def test_a_value_that_is_also_a_column_name_is_no_header(tmp_path):
    table = read_table(saved(tmp_path, "ALPHA,DELTA,survey\n10.1,2.2,FIRST\n"))
    assert {name: each.tolist() for name, each in table.items()} == {
        "ALPHA": [10.1],
        "DELTA": [2.2],
        "survey": ["FIRST"],
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pic,kind\na,major\nb,flux\nc,x\n", {"pic": list("abc"), "kind": ["major", "flux", "x"]}),
        ("pic,label\na.png,class\n", {"pic": ["a.png"], "label": ["class"]}),
        ("pic;kind\na, b, c;d e\nf;g\n", {"pic": ["a, b, c", "f"], "kind": ["d e", "g"]}),
        ("pic kind\na,b c\nd e\n", {"pic": ["a,b", "d"], "kind": ["c", "e"]}),
        (
            "pic,kind,\na,b,c\nd,e,\n",
            {"pic": ["a", "d"], "kind": ["b", "e"], "column_3": ["c", ""]},
        ),
        ("pic,kind\na,b,\nc,d,\n", {"pic": ["a", "c"], "kind": ["b", "d"]}),
        ("# By me, today\n#alpha delta\n1.5 2e-3\n", {"alpha": [1.5], "delta": [0.002]}),
        ("Points,,\nx,y,kind\n1,2,a\n", {"x": [1], "y": [2], "kind": ["a"]}),
        ("id,label\na,b\n\ufeffid,label\n#1,\n", {"id": ["a", "#1"], "label": ["b", ""]}),
        ("ra;n\n1,5;1.200\n2;3\xa0400\n", {"ra": [1.5, 2], "n": [1200, 3400]}),
        ("ra;n\n1,5;1.200\n2;0.5\n", {"ra": [1.5, 2], "n": [1.2, 0.5]}),
    ],
)
def test_unusual_names_and_values_mislead_nothing(tmp_path, text, expected):
    table = read_table(saved(tmp_path, text))
    assert {name: each.tolist() for name, each in table.items()} == expected


def test_a_real_catalogue_is_astropys(real_data):
    path = real_data / "radio_fits/catalogues/catalog_first_VLA_17.csv"
    table, expected = read_table(path), Table.read(path)
    for name in ("_RAJ2000", "FIRST", "DEJ2000", "p(S)", "Maj"):
        assert_array_equal(table[name], expected[name])


@pytest.mark.parametrize("text", ['name,Maj\na,7\nb,"1,250"\n', "name\tMaj\na\t999\nb\t1,250\n"])
def test_a_comma_that_could_mean_two_things_is_not_guessed(tmp_path, text):
    table = read_table(saved(tmp_path, text))
    with pytest.raises(InputError, match="'1,250' in row 2"):
        numbers(table["Maj"], "Maj")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "id,label\na,b\nc,d,e\nf,g\n", "line 3: 3 values under 2"),
        ("a.csv", "id,label,id\na,b,c\n", "two columns named 'id'"),
        ("a.csv", 'id,label\na,"b\nc,d\n', "never closed|EOF inside string"),
        ("a.csv", "Name,me\nid,kind\na,b\n", "line 1 or line 2 could name the columns"),
        ("a.csv", "1,2\n3,4\n", "no row of column names"),
        ("a.csv", "id,label\né,a\n".encode("latin-1"), "not UTF-8"),
        ("a.txt", "name ra dec\na 1 2\nb 3\nc 4 5\n", "line 3"),
        ("a.csv.gz", gzip.compress(b"id\n" * 5_000_000), "expands over"),
        ("a.xlsx", "PK", "save its sheet as CSV"),
        ("a.vot", "<html/>", "cannot be read as a table"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved(tmp_path, content, name))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".fits", ".vot", ".ecsv"])
def test_what_is_written_comes_back(tmp_path, suffix):
    table = {
        "id": np.array(["=1+1", "'=x", 'é, "q"', "@a", "007"]),
        "Maj": with_unit(np.array([0.1, np.nan, 1e-9, 3, 1 / 3]), "arcsec"),
        "p": np.float32([0.1, 0.2, 0.3, 0.4, 0.5]),
        "n": np.array([2**60 + 1, 1, 2, 3, -4]),
        "label": np.array(["", "a", "b", "", "c"]),
    }
    path = tmp_path / f"out{suffix}"
    write_table(path, ({n: v[part] for n, v in table.items()} for part in (slice(2), slice(2, 5))))
    back = read_table(path)
    assert is_table(path)
    assert list(back) == list(table)
    for name, values in table.items():
        assert_array_equal(back[name].astype(values.dtype), values)
    if suffix not in (".csv", ".tsv"):
        assert unit_of(back["Maj"]) == Table.read(path)["Maj"].unit == "arcsec"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@'\"1a,;.# \n", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_any_id_stays_text_and_is_restored(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    write_table(path, [{"id": np.array(ids), "label": np.full(len(ids), "x")}])
    assert read_table(path, as_text=True)["id"].tolist() == ids
    with path.open(newline="") as file:
        for cell, _ in csv.reader(file):
            assert cell[0] not in "=+-@" or set(cell[1:]) <= set("1. ")


def test_a_failed_write_keeps_the_old_table(tmp_path):
    def chunks():
        yield {"id": np.array(["new"])}
        raise KeyboardInterrupt

    path = saved(tmp_path, "id\nold\n")
    with pytest.raises(KeyboardInterrupt):
        write_table(path, chunks())
    assert [each.read_text() for each in tmp_path.iterdir()] == ["id\nold\n"]


def test_blank_whole_numbers_in_fits_are_blank(tmp_path):
    Table({"n": MaskedColumn([1, 2], mask=[False, True])}).write(tmp_path / "a.fits")
    assert_array_equal(read_table(tmp_path / "a.fits")["n"], [1, np.nan])


def test_a_short_csv_needs_neither_astropy_nor_pandas(tmp_path):
    code = (
        "import sys, numpy; from rgkeras.tables import files as tables;"
        "tables.write_table(sys.argv[1], [{'id': numpy.arange(3)}]);"
        "tables.read_table(sys.argv[1]);"
        "assert not {'astropy', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.csv"], check=True)


@pytest.mark.parametrize("suffix", [".csv", ".ecsv", ".fits", ".vot"])
def test_an_id_like_a_comment_keeps_its_row(tmp_path, suffix):
    ids, path = ["#3.png", "#a", "Forêt 1.png"], tmp_path / f"a{suffix}"
    write_table(path, [{"id": np.array(ids), "p": np.array([0.5, 1, 2])}])
    assert read_table(path)["id"].tolist() == ids
    assert Table.read(path)["p"].tolist() == [0.5, 1, 2]
