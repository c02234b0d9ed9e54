"""xarray's objects and rasterio's data sets, as the GeoTIFF files that they would be saved as."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rgkeras.console import without_warnings
from rgkeras.data.earth.places import WGS84
from rgkeras.errors import InputError
from rgkeras.in_memory import is_a
from rgkeras.tables.columns import listed

XARRAY = ("xarray.DataArray", "xarray.Dataset")
RASTERIO = ("rasterio.io.DatasetReader", "rasterio.io.DatasetWriter", "rasterio.vrt.WarpedVRT")

_DOWN = ("y", "lat", "latitude", "northing", "row", "height")
_ACROSS = ("x", "lon", "longitude", "easting", "column", "col", "width")
_BANDS = ("band", "bands", "channel", "channels", "variable", "wavelength")
_MOST_DRIFT = 0.05  # Pixels. Coordinates are often stored in single precision.


def file_of(dataset: Any) -> Path | None:
    """The file on this machine that holds just what a rasterio data set shows, if there is one."""
    if not is_a(dataset, RASTERIO[0]) or dataset.options:
        return None
    is_read = dataset.driver in ("GTiff", "JP2OpenJPEG", "VRT", "PNG", "JPEG")
    return Path(dataset.name) if is_read and Path(dataset.name).is_file() else None


def copy_of(dataset: Any) -> bytes:
    import rasterio.shutil

    if dataset.closed:
        raise InputError(f"The data set {dataset.name} is closed; give it while it is open.")
    with rasterio.MemoryFile() as file:
        rasterio.shutil.copy(dataset, file.name, "GTiff", interleave="band", bigtiff="if_safer")
        return bytes(file.getbuffer())


class Axes(NamedTuple):
    """What each dimension of an xarray object is. Each place along the `stack` has one scene."""

    y: str
    x: str
    band: str | None
    stack: tuple[str, ...]

    @classmethod
    def of(cls, given: Any) -> Self:
        y, x, band = (
            next((dim for dim in given.dims if str(dim).lower() in names), None)
            for names in (_DOWN, _ACROSS, _BANDS)
        )
        if y is None or x is None:
            raise InputError(
                f"The xarray's dimensions are {listed(list(given.dims))}; rename those of its rows "
                "and columns to y and x, and that of any bands to band."
            )
        dims = dict.fromkeys(dim for each in _images(given, y, x) for dim in each.dims)
        return cls(y, x, band, tuple(dim for dim in dims if dim not in (y, x, band)))


def as_geotiffs(given: Any) -> Iterator[bytes]:
    """One for each scene of an xarray object, north up. A Dataset's variables are its bands."""
    axes = Axes.of(given)
    crs, transform = coordinate_system(given, axes), None
    if crs is not None:
        if not {axes.y, axes.x} <= set(given.coords):
            raise InputError(f"The xarray has no coordinates {axes.y} and {axes.x}; assign them.")
        given = north_up(given, axes)
        transform = _transform(given[axes.y].values, given[axes.x].values)
    for place in np.ndindex(*(given.sizes[dim] for dim in axes.stack)):
        scene = given.isel(dict(zip(axes.stack, place, strict=True)))
        yield _geotiff(list(_bands(scene, axes)), axes, crs, transform)


def coordinate_system(given: Any, axes: Axes) -> str | None:
    """From where rioxarray, odc, stackstac and CF leave it; or else, from the names of degrees."""
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    variables = (given if is_a(given, XARRAY[1]) else given.coords).variables.values()
    try:
        for attributes in (each.attrs for each in variables if not each.ndim):
            if attributes.keys() & {"crs_wkt", "spatial_ref", "grid_mapping_name"}:
                return CRS.from_cf(attributes).to_wkt()
        if (named := given.attrs.get("crs", given.coords.get("epsg"))) is not None:
            return CRS(named.item() if is_a(named, *XARRAY) else named).to_wkt()
    except CRSError as error:
        raise InputError(f"The xarray's coordinate system is unknown ({error}).") from None
    return WGS84 if str(axes.x).lower().startswith("lon") and axes.x in given.coords else None


def _images(given: Any, y: str, x: str) -> list[Any]:
    arrays = given.data_vars.values() if is_a(given, XARRAY[1]) else [given]
    return [each for each in arrays if {y, x} <= set(each.dims)]


def _bands(scene: Any, axes: Axes) -> Iterator[tuple[str, Any]]:
    """Each band with its name, which is blank if it has only a number."""
    for array in _images(scene, axes.y, axes.x):
        if axes.band not in array.dims:
            yield str(array.name) if is_a(scene, XARRAY[1]) else "", array
            continue
        names, described = array[axes.band].values, array.attrs.get("long_name")
        if names.dtype.kind not in "UTO":  # rioxarray numbers them from 1, and names them here.
            is_named = np.shape(described) == names.shape
            names = described if is_named else [""] * len(names)
        yield from ((str(name), array.isel({axes.band: at})) for at, name in enumerate(names))


def north_up(given: Any, axes: Axes) -> Any:
    is_rising = {dim: given[dim].values[-1] > given[dim].values[0] for dim in (axes.y, axes.x)}
    backwards = [dim for dim, rises in is_rising.items() if rises == (dim == axes.y)]
    return given.isel(dict.fromkeys(backwards, slice(None, None, -1)))


def _transform(north: Any, east: Any) -> Any:
    from rasterio.transform import Affine

    steps = []
    for centres in (east, north):
        even, step = np.linspace(float(centres[0]), float(centres[-1]), len(centres), retstep=True)
        if not np.abs(centres - even).max() < _MOST_DRIFT * abs(step):
            raise InputError("The xarray's pixels are not evenly spaced; put it on a regular grid.")
        steps += [step, even[0] - step / 2]
    return Affine(steps[0], 0, steps[1], 0, steps[2], steps[3])


def _geotiff(bands: list[tuple[str, Any]], axes: Axes, crs: str | None, transform: Any) -> bytes:
    import rasterio

    if not bands or not all(band.size and band.dtype.kind in "uif" for _, band in bands):
        raise InputError("The xarray's images must hold numbers; select the bands that do.")
    names, arrays = zip(*bands, strict=True)
    fills = [each.attrs.get("_FillValue", each.attrs.get("nodata")) for each in arrays]
    dtype = np.result_type(*(each.dtype for each in arrays))
    if differ := len(set(map(str, fills))) > 1:  # A GeoTIFF has one value for all its bands.
        dtype = np.result_type(dtype, np.float32)
    height, width = (arrays[0].sizes[dim] for dim in (axes.y, axes.x))
    grid = {"height": height, "width": width, "crs": crs, "transform": transform}
    layout = {"interleave": "band", "photometric": "minisblack", "bigtiff": "if_safer"}
    with without_warnings(), rasterio.MemoryFile() as file:
        kind = {"dtype": dtype, "nodata": None if differ else fills[0]}
        with file.open(driver="GTiff", count=len(bands), **grid, **layout, **kind) as scene:
            for number, (array, fill) in enumerate(zip(arrays, fills, strict=True), 1):
                values = array.transpose(axes.y, axes.x).values
                scene.write(np.where(values == fill, np.nan, values) if differ else values, number)
            scene.descriptions = names
            scene.scales = [each.attrs.get("scale_factor", 1) for each in arrays]
            scene.offsets = [each.attrs.get("add_offset", 0) for each in arrays]
        return bytes(file.getbuffer())
