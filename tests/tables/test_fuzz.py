"""The targets of `benchmarks/fuzz.py` for tables, and a short run of each."""

import numpy as np
import pytest

from rgkeras.data.open import read_labels
from rgkeras.data.radio.catalogues.reading import read_catalogue
from rgkeras.errors import InputError
from rgkeras.tables import delimited
from rgkeras.tables.files import read_table, write_table
from rgkeras.tables.where import matching
from tests.fuzzing import Target, check
from tests.radio_sky import without_pixels

TEXTS = [
    b"id,label,picked\na.png,FRI,random\nb.png,FRII,\nc.png,NA,suggested\n",
    b'Title\n\nID;Class;RA (deg);Dec\n"a;1";FRI;10,5;-2,25\nb.png;fr-i;1.200,5;3\n',
    b"# by me\n# name ra dec Maj\na 10:00:01.5 +02:30:00 7.5\nb 150.1 -2.5 1e2\n",
    b"name\tRAJ2000\tDEJ2000\tFint\tMaj\n\tdeg\tdeg\tmJy\tarcsec\n---\t---\t---\t---\t---\n"
    b"a\t1.5\t2.5\t10\t6\nb\t1.51\t2.5\t1,234\t\n",
    b"Isl_id|RA|DEC|Total_flux|Maj|assoc_id|label\n1|10.5|2|0.1|0.002|4|A\n1|10.51|2|3|0.1|4|B\n",
]
TEXT_WORDS = [
    *(bytes([c]) for c in b",;\t| \"'#\r.-[()"),
    *"\ufeff é − ² --- id label x".encode().split(),
]
TABLE = {
    "id": np.array(["a.png", "b.png", "#3"]),
    "label": np.array(["FRI", "", "Forêt"]),
    "ra": np.array([10.5, 10.6, np.nan]),
    "dec": np.array([-2.0, 89, 0], np.float32),
    "n": np.array([1, 2, 2**60]),
    "good": np.array([True, False, True]),
}
CONDITIONS = [
    b"ra > 10.55 and label != 'FRI'",
    b"not (1 < n <= 2) || `dec` = -2",
    b"id in ('a.png', \"#3\") & good",
    b"abs(ra / dec - 1e3) * +n >= 5 or good == true",
    b"n not in [1, 2] and label < 'G'",
]
CONDITION_WORDS = (
    b"( ) [ ] , ' ` - * ** < = . \\ j id n good label class not in abs None 9 ''".split()
)


def every_use(path):
    """Read it as a table, then as labels or as a catalogue."""
    images = without_pixels(["a.png", "b.png", "a", "b"], ra=[10.5] * 4, dec=[-2, 2, 3, 4])

    def parse(content):
        path.write_bytes(content)
        read_table(path)
        read_labels(images, path) if len(content) % 2 else read_catalogue(path)

    return parse


def text(folder):
    """Half of the cases take the way of long tables, through pandas."""
    use = every_use(folder / "a.csv")

    def parse(content):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(delimited, "_is_long", lambda _: len(content) % 4 < 2)
            use(content)

    return Target(parse, TEXTS, TEXT_WORDS)


def astronomical(folder):
    starts = {b"SIMPLE": ".fits", b"# %ECS": ".ecsv", b"<?xml ": ".vot"}
    paths = {start: folder / f"a{suffix}" for start, suffix in starts.items()}
    for path in paths.values():
        write_table(path, [TABLE])

    def parse(content):
        every_use(paths.get(content[:6], folder / "a.ecsv"))(content)

    words = b'3E 0A PJ bool string object [2] \'\' arraysize="*" arraysize="2"'.split()
    return Target(parse, [path.read_bytes() for path in paths.values()], words, keeps_places=True)


def where(folder):
    def parse(content):
        assert matching(TABLE, content.decode(errors="surrogateescape"), "a.csv").dtype == bool

    return Target(parse, CONDITIONS, [b" ", *CONDITION_WORDS])


@pytest.mark.parametrize(("target", "cases"), [(text, 300), (astronomical, 100), (where, 2000)])
def test_any_input_gets_an_answer_or_a_refusal(target, cases, tmp_path):
    check(target(tmp_path), cases)


@pytest.mark.parametrize("card", ["GCOUNT  = -32", "NAXIS2  = -100", "NAXIS   = 2147483648"])
def test_a_count_that_would_hang_astropy_is_refused(tmp_path, card):
    write_table(path := tmp_path / "a.fits", [TABLE])
    content = path.read_bytes()
    at = content.rindex(card[:9].encode())
    path.write_bytes(content[:at] + card.ljust(80).encode() + content[at + 80 :])
    with pytest.raises(InputError, match=f"claims {card.split()[0]}"):
        read_table(path)
