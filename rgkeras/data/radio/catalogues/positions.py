"""A table's sky positions, in the frame that its columns' names or its file declare."""

import gzip
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from rgkeras.arrays import Array
from rgkeras.data.radio.catalogues.angles import position
from rgkeras.data.radio.fits_image import table_header
from rgkeras.data.radio.frames import ICRS, Frame, named_frame
from rgkeras.errors import InputError
from rgkeras.tables.columns import Table, column_for, find_column, listed, plain_name, unit_of

# Galactic positions under names that could mean other things, with a column that settles it.
_BARE_GALACTIC = (("l", "b"), ("lon", "lat", "localrms"))  # The second are Aegean's.
# Ours, and Selavy's: ASKAP's VOTables may declare B1950 over positions that are J2000.
_ALWAYS_ICRS = ("sourcera", "sourcedec", "radegcont", "decdegcont", "rahmscont", "decdmscont")
_HEAD = 2**20  # Bytes. Whatever a file declares comes before its rows.
_REMARK = r"""\b(?:{})\b["' ]*[:=]["' ]*([\w.-]+)"""


class Positions(NamedTuple):
    """As the table has them, in degrees."""

    frame: Frame
    longitude: Array
    latitude: Array


def read_positions(table: Table, chosen: Mapping[str, str], source: object) -> Positions:
    """`chosen` is the option `columns`. If `source` is the table's file, its header is read."""
    lon, lat = (column_for(role, table, chosen, source) for role in ("ra", "dec"))
    frame = None
    for names in () if lon or lat else _BARE_GALACTIC:
        if all(found := [find_column(table, [name]) for name in names]):
            (lon, lat), frame = found[:2], Frame("galactic")
    if lon is None or lat is None:
        raise InputError(
            f"{source} has no RA and Dec among its columns ({listed(list(table), 12)}); "
            "name them with --columns ra=NAME,dec=NAME."
        )
    if not len(table[lon]):
        raise InputError(f"{source} has no rows.")
    named = {each for name in (lon, lat) if (each := _frame_in_name(table, name))}
    if len({ICRS if each.is_icrs else each for each in named}) > 1:
        raise InputError(
            f"{source}: columns {lon} and {lat} are of different frames; "
            "name a pair with --columns ra=NAME,dec=NAME."
        )
    frame = frame or (named.pop() if named else _declared(source, lon)) or ICRS
    longitude = position(table[lon], lon, source, limit=360, in_hours=frame.is_equatorial)
    return Positions(frame, longitude, position(table[lat], lat, source, limit=90))


def _frame_in_name(table: Table, name: str) -> Frame | None:
    """As in RAB1950, "RA (1950)" or GLON. Only the start of a name counts: RA_gal is a galaxy's."""
    if (plain := plain_name(name)) in _ALWAYS_ICRS:
        return ICRS
    if re.fullmatch(r"(g|gal|galactic|e|ecl|ecliptic)(lon|lat)\w*|g?[lb](ii)?", plain):
        return named_frame("ecliptic" if plain.startswith("e") else "galactic")
    found = re.search(r"icrs|[bj]?(19[05]0|2000)", f"{plain} {unit_of(table[name], name).lower()}")
    return named_frame(found[0]) if found else None


def _declared(source: object, column: str) -> Frame | None:
    path = source if isinstance(source, Path) else Path(str(source))
    if not path.is_file():
        return None
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        head = file.read(_HEAD)
    if head.startswith(b"SIMPLE"):
        header = table_header(path)
        return named_frame(
            header.text("RADESYS") or header.text("RADECSYS"), header.text("EQUINOX")
        )
    if b"VOTABLE" in head and head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        return _of_votable(head, column)
    lines = head.decode("utf-8-sig", "replace").splitlines()
    remarks = " ".join(takewhile(lambda line: not line.strip() or line[0] == "#", lines))
    system, equinox = (
        found[1] if (found := re.search(_REMARK.format(keys), remarks, re.IGNORECASE)) else ""
        for keys in ("radesys|radecsys", "equinox")
    )
    return named_frame(system, equinox)


def _of_votable(head: bytes, column: str) -> Frame | None:
    """That of the COOSYS to which the column refers, or else of the only one."""
    parser: ElementTree.XMLPullParser = ElementTree.XMLPullParser(["start"])
    systems, wanted = {}, None
    with suppress(ElementTree.ParseError):  # astropy has read the file, faults and all.
        parser.feed(head.partition(b"<DATA")[0])
        for _, element in parser.read_events():  # type: ignore[misc]
            assert isinstance(element, ElementTree.Element)
            if element.tag.endswith("COOSYS"):
                frame = named_frame(element.get("system", ""), element.get("equinox", ""))
                systems[element.get("ID")] = frame
            elif element.tag.endswith("FIELD") and element.get("name") == column:
                wanted = wanted or element.get("ref")
    frames = {systems[wanted]} if wanted and wanted in systems else set(systems.values())
    only = frames.pop() if len(frames) == 1 else None
    # A column that is called RA is not in the Galactic system of some other column.
    is_mismatch = only and not only.is_equatorial and plain_name(column).startswith("ra")
    return None if is_mismatch and wanted not in systems else only
