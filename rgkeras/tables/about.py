"""What a FITS, ECSV or VOTable file says of its columns, and of how it was made."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np

from rgkeras import __version__, provenance
from rgkeras.tables.columns import Column


class Meaning(NamedTuple):
    """A column's description, its UCD1+ words, and its unit."""

    description: str = ""
    ucd: str = ""
    unit: str = ""

    @classmethod
    def of(cls, values: Column) -> Self:
        """That which a column was read with. It rides in the dtype, as a unit does."""
        known: dict[str, str] = dict(values.dtype.metadata or {})
        return cls(*(known.get(field, "") for field in cls._fields))

    def attached_to(self, values: Column) -> Column:
        known = {field: text for field, text in self._asdict().items() if text}
        return values.view(np.dtype(values.dtype.str, metadata=known)) if known else values


# A flux has no unit here, as it keeps that of the catalogue or the image.
MEANINGS = {
    "id": Meaning("Name of this row", "meta.id;meta.main"),
    "label": Meaning("Class; blank unless the status is ok", "meta.code.class"),
    "confidence": Meaning("Probability of the likeliest class", "stat.probability;stat.max"),
    "novelty": Meaning("Distance from the training images; above 1 is unfamiliar", "stat.value"),
    "status": Meaning("ok, or why there is no label", "meta.code.qual"),
    "source": Meaning("Name of the radio source", "meta.id.parent"),
    "source_ra": Meaning("Right ascension of the source (ICRS)", "pos.eq.ra", "deg"),
    "source_dec": Meaning("Declination of the source (ICRS)", "pos.eq.dec", "deg"),
    "source_size": Meaning("Largest angular size of the source", "phys.angSize", "arcsec"),
    "source_flux": Meaning("Integrated flux density of the source", "phot.flux.density;em.radio"),
    "source_snr": Meaning("Signal-to-noise ratio of the source", "stat.snr"),
    "components": Meaning("Number of components in the source", "meta.number"),
    "join_certainty": Meaning("Chance that the source is rightly joined", "stat.probability"),
    "ra": Meaning("Right ascension (ICRS)", "pos.eq.ra", "deg"),
    "dec": Meaning("Declination (ICRS)", "pos.eq.dec", "deg"),
    "size": Meaning("Largest angular size", "phys.angSize", "arcsec"),
    "flux": Meaning("Integrated flux density", "phot.flux.density;em.radio"),
    "peak": Meaning("Peak brightness", "phot.flux.density;stat.max;em.radio"),
    "noise": Meaning("Standard deviation of the local noise", "stat.stdev;phot.flux.density"),
    "major": Meaning("Deconvolved major axis (FWHM)", "phys.angSize;stat.max", "arcsec"),
    "minor": Meaning("Deconvolved minor axis (FWHM)", "phys.angSize;stat.min", "arcsec"),
    "angle": Meaning("Position angle of the major axis, east of north", "pos.posAng", "deg"),
    "beam": Meaning("Width of the beam (FWHM)", "pos.angResolution", "arcsec"),
    "island": Meaning("Number of the patch of connected emission", "meta.id.assoc"),
}


class About(NamedTuple):
    """What `write_table` records beside the rows.

    Attributes:
        ours: The columns that rgkeras made. Any other is the user's, even if it is called `ra`,
            and keeps the meaning that it was read with.
        model, digest: The name and SHA-256 of the model that was used, if any.
    """

    ours: Collection[str] = ()
    model: str = ""
    digest: str = ""

    def meaning(self, name: str, values: Column) -> Meaning:
        given = Meaning.of(values)
        if name not in self.ours:
            return given
        if name.startswith("p_"):
            return Meaning(f"Probability of class {name[2:]}", "stat.probability")
        ours = MEANINGS.get(name, given)
        return ours._replace(unit=given.unit) if "flux" in ours.ucd else ours

    def keywords(self) -> dict[str, str]:
        """Named to suit FITS, and the same in every format."""
        known = {
            "CREATOR": f"rgkeras {__version__}",
            "MODEL": self.model,
            "DIGEST": self.digest,
            "COMMAND": provenance.command(),
        }
        return {key: text for key, text in known.items() if text}
