"""A small survey of doubles and point sources: its mosaic, and a source finder's table of it."""

import numpy as np

from rgkeras.tables.files import write_table
from tests.radio_sky import NOISE, save

ACROSS, APART, SCALE, BEAM = 4, 260, 1.8, 5.4  # The mosaic is just over 1,024 pixels a side.
DOUBLES = 12


def make_field(folder):
    """Write field.fits and rows.csv, and return the table and the sources' true positions.

    Double `n` has the rows `na` and the brighter `nb`. `p0` to `p2` are points; `x` is a sidelobe.
    """
    random = np.random.default_rng(0)
    centres = (np.indices((ACROSS, ACROSS)).reshape(2, -1).T + 0.5) * APART
    rows = []
    for number, centre in enumerate(centres[:DOUBLES]):
        angle = random.uniform(0, np.pi)
        arm = (8 + number / 2) * np.array([np.cos(angle), -np.sin(angle)])
        for name, place, peak in (
            (f"{number}a", centre - arm, 8),
            (f"{number}b", centre + arm, 10),
        ):
            rows.append((name, *place, peak, 9, np.degrees(angle), 0.01))
    rows += [(f"p{number}", *centres[DOUBLES + number], 5, 0, 0, 0.01) for number in range(3)]
    rows.insert(3, ("x", *centres[-1], 0, 0, 0, 0.9))
    names, y, x, peak, major, angle, sidelobe = map(np.array, zip(*rows, strict=True))

    image = NOISE * random.normal(size=(ACROSS * APART,) * 2).clip(-4, 4)  # No false source.
    widths, steps = np.hypot(major, BEAM), np.arange(len(image))
    for row, column, height, width in zip(y, x, peak, widths, strict=True):
        up, along = (16.0 ** -(((steps - at) * SCALE / width) ** 2) for at in (row, column))
        image += height / 1000 * np.outer(up, along)
    wcs = save(folder / "field.fits", image.astype(np.float32))
    ra, dec = wcs.all_pix2world(x, y, 0)
    peak = np.maximum(peak, 1.0)
    table = {"FIRST": names, "RAJ2000": ra, "DEJ2000": dec, "p(S)": sidelobe, "Fpeak": peak}
    table |= {"Fint": peak * (widths / BEAM) ** 2, "Rms": np.full(len(ra), 1000 * NOISE)}
    table |= {"Maj": major, "Min": major, "PA": angle}
    write_table(folder / "rows.csv", [table])
    return table, wcs.pixel_to_world(*centres[:-1].T[::-1])
