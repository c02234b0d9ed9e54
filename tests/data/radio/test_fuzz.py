"""Damaged FITS files. `benchmarks/fuzz.py` runs these targets for longer."""

import gzip
import io

import numpy as np
import pytest
from astropy.io import fits

from rgkeras.data.file_reader import prepare_file
from rgkeras.data.radio.cutouts import sky_columns
from rgkeras.data.radio.fits_image import holds_only_tables
from rgkeras.inference.model import load_model
from tests.fuzzing import Target, check
from tests.radio_sky import header, sky

SIDE = 40
SKY = sky(side=SIDE)
CARDS = [
    f"{key:8}= {value:>20}".encode()
    for key, values in {
        "BITPIX": ["8", "64", "-64", "0"],
        "BSCALE": ["0", "1e300"],
        "BLANK": ["0", "'a'"],
        "NAXIS": ["1", "3", "999"],
        "ZIMAGE": ["T"],
        "XTENSION": ["'BINTABLE'"],
        "CUNIT2": ["'arcsec'", "'Hz'"],
        "CTYPE1": ["'GLON-CAR'", "'RA---TAB'", "'RA---TAN-SIP'", "'FREQ'"],
        "CD1_2": ["1e-3"],
        "CD001001": ["5e-4"],
        "PV2_1": ["1e9"],
        "EQUINOX": ["1950"],
    }.items()
    for value in values
]


def written(*extensions):
    fits.HDUList(list(extensions)).writeto(stream := io.BytesIO())
    return stream.getvalue()


def examples():
    cards = header(SIDE)
    whole_numbers = fits.PrimaryHDU(SKY.copy(), header(SIDE, CUNIT1="deg", CRPIX1=9000))
    whole_numbers.scale("int16", "minmax")
    beams = fits.BinTableHDU(np.rec.array([(5.4, 5.4)], names="BMAJ,BMIN"), name="BEAMS")
    aips = header(SIDE, 1.0, None, HISTORY="AIPS CLEAN BMAJ= 1.0E-03 BMIN= 1.0E-03", PC1_2=0.2)
    return [
        written(fits.PrimaryHDU(SKY, cards)),
        written(whole_numbers),
        written(fits.PrimaryHDU(SKY[None, None].astype(float), aips)),
        written(fits.PrimaryHDU(SKY, header(SIDE, beam=None)), beams),
        *(
            written(fits.PrimaryHDU(), fits.CompImageHDU(SKY, cards, compression_type=kind))
            for kind in ("RICE_1", "GZIP_2", "HCOMPRESS_1")
        ),
    ]


def reader(folder):
    path = folder / "image.fits"
    preparations = [load_model(name).preparation for name in ("mirabest/1", "mirabest/2")]

    def read(content):
        path.write_bytes(content)
        holds_only_tables(path)
        sky_columns([path])
        prepare_file(path, path.name, preparations[sum(content) % 2])

    return read


class Cards(Target):
    """Edits whole cards, which reaches further than editing bytes."""

    def _edit(self, content, draw):
        at = draw.choice([at for at in range(0, len(content), 80) if content[at + 8] == ord("=")])
        start, end, new = super()._edit(content[at : at + 30], draw)
        return (at, at + 30, new) if new in CARDS else (at + start, at + end, new or b" ")


def headers(folder):
    return Cards(reader(folder), examples(), CARDS, keeps_places=True)


def pixels(folder):
    zipped = gzip.compress(examples()[0], mtime=0)
    return Target(reader(folder), [*examples(), zipped], keeps_places=True)


@pytest.mark.parametrize("target", [headers, pixels])
def test_a_damaged_file_is_answered_or_refused(target, tmp_path):
    check(target(tmp_path), 400)
