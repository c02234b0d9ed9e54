"""What a model needs of its input."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self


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
    """

    kind: Literal["radio", "earth"]
    size: int
    bands: tuple[str, ...]
    colour: tuple[int, int, int] | None = None
    pixel_scale: float | None = None
    beam: float | None = None
    knows_point_sources: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size, self.size, len(self.bands)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in stored.items()
        }
        return cls(**fields)


FIRST = Preparation("radio", 150, ("intensity",), pixel_scale=1.8, beam=5.4)
RGB = Preparation("earth", 256, ("red", "green", "blue"), colour=(0, 1, 2))
