"""What source finders and surveys call their columns, and what they leave unsaid.

Names are as `plain_name` spells them, best first.
"""

import math
from typing import NamedTuple

from rgkeras.tables.columns import Table, find_column

# A Gaussian's major axis, minor axis and position angle: as fitted, deconvolved, and the beam's.
FITTED = (
    ("fmaj", "fittedmajor", "fitmajoraxis"),
    ("fmin", "fittedminor", "fitminoraxis"),
    ("fpa", "fittedposang", "fitpositionangle"),
)
DECONVOLVED = (
    ("dcmaj", "dcmajaxis", "majaxisdeconv", "deconvmaj", "majdeconv"),
    ("dcmin", "dcminaxis", "minaxisdeconv", "deconvmin", "mindeconv"),
    ("dcpa", "posangdeconv", "deconvpa", "padeconv"),
)
BEAM = (
    ("psfa", "psfmaj", "psfawide", "bmaj", "beammaj", "beammajor", "beamarcsec"),
    ("psfb", "psfmin", "psfbwide", "bmin", "beammin", "beamminor"),
    ("psfpa", "psfpawide", "bpa", "beampa"),
)
# Fitted, unless the convention says that they are deconvolved.
SHAPE = (
    ("maj", "majaxis", "major", "majoraxis", "awide", "a"),
    ("min", "minaxis", "minor", "minoraxis", "bwide", "b"),
    ("pa", "posang", "positionangle", "pawide", "angle"),
)
SIDELOBE = ("sideprob", "sidelobeprob", "psidelobe")
# Island numbers start again in each of these.
FIELDS = ("mosaicid", "mosaic", "fieldid", "field", "tileid", "tile", "subtile", "sbid")


class Convention(NamedTuple):
    """What a table means where it does not say.

    Attributes:
        marks: Sets of names, with spaces between. A table that has a whole set follows this.
        beam: In arcseconds.
        is_deconvolved: Of the columns in `SHAPE`.
    """

    name: str
    marks: tuple[str, ...]
    flux_unit: str = ""
    size_unit: str = "arcsec"
    beam: float = math.nan
    is_deconvolved: bool = False


PYBDSF = Convention(
    "PyBDSF", ("islid", "scode", "gausid", "totalflux maj", "totalflux dcmaj"), "Jy", "deg"
)
PLAIN = Convention("", ())
# The first that fits is taken. Surveys keep their finder's names, but change its units.
CONVENTIONS = (
    Convention("VLASS", ("subtile",), "mJy", beam=2.5),
    Convention("RACS", ("totalfluxsource", "totalfluxgaussian"), "mJy", beam=25),
    Convention("RACS", ("dcmajaxis",), "mJy"),
    Convention("LoTSS", ("mosaicid", "speaktot"), "mJy", beam=6),
    Convention("Selavy", ("radegcont",), "mJy"),
    Convention("Aegean", ("localrms a b", "localrmswide awide"), "Jy"),
    Convention(
        "FIRST",
        ("first maj", "fint fpeak maj", "fint fpeak major", "intflux20cm majoraxis"),
        "mJy",
        beam=5.4,
        is_deconvolved=True,
    ),
    Convention("NVSS", ("s14 majaxis",), "mJy", beam=45, is_deconvolved=True),
    Convention("rgkeras", ("joincertainty major minor angle beam",), is_deconvolved=True),
    PYBDSF,
)


def convention_of(table: Table) -> Convention:
    def has(mark: str) -> bool:
        return all(find_column(table, [name]) for name in mark.split())

    return next((each for each in CONVENTIONS if any(map(has, each.marks))), PLAIN)
