"""FITS cutouts, mosaics and catalogues."""
