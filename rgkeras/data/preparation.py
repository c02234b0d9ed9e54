"""What a model needs of its input."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self


@dataclass(frozen=True)
class BandStatistics:
    """What the training rasters' values were like, after scale and offset. One entry a band.

    Attributes:
        names: The model's bands. Where the files did not name theirs, all of them, in file order.
        black, white, gamma: A value becomes 255 × ((value − black) / (white − black)) ** gamma.
        dimmest, brightest: The least and greatest mean absolute value in one image.
        mean, covariance: Of single pixels, on the scale of `rgkeras.data.rasters.band_statistics`.
        eight_bit: The files held plain 8-bit values.
    """

    names: tuple[str, ...]
    black: tuple[float, ...]
    white: tuple[float, ...]
    gamma: tuple[float, ...]
    dimmest: tuple[float, ...]
    brightest: tuple[float, ...]
    mean: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    eight_bit: bool


@dataclass(frozen=True)
class UsualGround:
    """What the pixels of a map's training scenes were like, over the model's bands.

    Attributes:
        mean, whitening: A pixel's distance from the usual is ‖whitening @ (pixel − mean)‖.
        unusual: A distance that about one training pixel in a hundred exceeds.
        far: One well beyond nearly all of them.
    """

    mean: tuple[float, ...]
    whitening: tuple[tuple[float, ...], ...]
    unusual: float
    far: float


@dataclass(frozen=True)
class Preparation:
    """How any file becomes one model's input: a uint8 array of (size, size, bands).

    It is stored in the model, so that training, prediction and serving cannot disagree.

    Attributes:
        kind: Radio images have a physical scale: they are cropped or padded about the centre and
            never stretched to fit. Earth images are resized.
        size: Side in pixels.
        bands: Names of the channels, in order.
        colour: Which channels are red, green and blue, if any are.
        pixel_scale: Radio: arcseconds a pixel.
        beam: Radio: full width at half maximum, in arcseconds.
        knows_point_sources: Radio: the training labels included point sources, so one gets a label
            in place of the status `unresolved`.
        follows_source: Radio: each image is centred on its likeliest host, and scaled to its own
            beam and size. Else it is cut at the position given, at `pixel_scale`, as MiraBest was.
        resolution: Earth: metres a pixel in the training files, whatever `size` they are given.
        footprint: Earth: metres along an image's side, if the training images agreed on it.
        tile: Earth: the side, in the scenes' own pixels, if the training images were tiles.
        measures: Earth: what each of `bands` measures, such as "red" for "B04". A model from 0.1.0
            has none, and takes Landsat's numbers as they are stored.
        is_reflectance: Earth: the training files were known to hold reflectance, from 0 to 1.
        keeps_clouds: Earth: products' cloud masks are not applied.
        statistics: Earth: how values become 0–255; None for 8-bit pictures, which are used as is.
        ground: Earth: set if the model answers for the pixel at an image's centre, to make maps.
    """

    kind: Literal["radio", "earth"]
    size: int
    bands: tuple[str, ...]
    colour: tuple[int, int, int] | None = None
    pixel_scale: float | None = None
    beam: float | None = None
    knows_point_sources: bool = False
    follows_source: bool = False
    resolution: float | None = None
    footprint: float | None = None
    tile: int | None = None
    measures: tuple[str, ...] = ()
    is_reflectance: bool = False
    keeps_clouds: bool = False
    statistics: BandStatistics | None = None
    ground: UsualGround | None = None

    @property
    def maps_pixels(self) -> bool:
        return self.ground is not None

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size, self.size, len(self.bands)

    @property
    def is_plain_grey(self) -> bool:
        """Whether it is of whole images of one band with no georeference, as radio ones are too."""
        is_placed = self.resolution or self.tile or self.ground
        return self.kind == "earth" and len(self.bands) == 1 and not is_placed

    def resized(self, size: int) -> Self:
        """The same ground in `size` pixels. A radio field is physical, and keeps its own size."""
        return self if self.kind == "radio" else replace(self, size=size)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields = _with_tuples(stored)
        for name, kind in (("statistics", BandStatistics), ("ground", UsualGround)):
            if fields.get(name):
                fields[name] = kind(**fields[name])
        return cls(**fields)


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_tuples(item) for name, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


GREY = ("grey",)
FIRST = Preparation("radio", 150, ("intensity",), pixel_scale=1.8, beam=5.4)
RGB = Preparation("earth", 256, ("red", "green", "blue"), colour=(0, 1, 2))
ANY_MAP = Preparation("earth", 0, (), ground=UsualGround((), (), 0, 0))  # Before there is a model.
