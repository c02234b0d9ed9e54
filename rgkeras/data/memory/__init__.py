"""Objects of NumPy, astropy, pandas, xarray and rasterio: as DATA, as labels, and as results."""
