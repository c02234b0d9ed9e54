"""What a study is: a sweep, and what to measure at each of its points."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from rgkeras.errors import InputError

if TYPE_CHECKING:
    from rgkeras.studies.bench import Bench


class Point(NamedTuple):
    """Where a value belongs: on which line, where along it, and in which panel."""

    series: str
    at: float | str
    measure: str


Measured = Iterator[tuple[Point, Any]]


@dataclass(frozen=True)
class Study:
    """One table or figure.

    Attributes:
        minutes: Roughly, for one seed on two cores with no run done yet, by recipe. The first
            recipe is the default.
        measure: For one seed and one point of the sweep, yields values; or else rows of pictures.
        sweep: What is varied, from `points`.
        panels: The measures to plot, against `across`: another measure, or a name for `Point.at`.
        pool: The unlabelled images, if a user may give others.
        conclude: Figures that sum the study up, from the means over seeds.
        published_in: The studies whose published values stand beside these, if not its own.
    """

    name: str
    title: str
    minutes: Mapping[str, float]
    measure: Callable[[Bench, Any], Measured]
    sweep: str
    points: Sequence[float] | Sequence[str]
    panels: Sequence[str] = ("accuracy",)
    across: str | None = None
    pool: str | None = None
    conclude: Callable[[Mapping[Point, float]], Mapping[str, float]] = lambda means: {}
    published_in: Sequence[str] = ()

    def parse_points(self, given: Sequence[float | str]) -> list[float | str]:
        if isinstance(self.points[0], str):
            if set(given) <= set(self.points):
                return [point for point in self.points if point in given]
        else:
            try:
                if all(0 <= float(each) <= 1e6 for each in given):
                    return [*sorted(set(map(float, given)))]
            except ValueError:
                pass
        raise InputError(
            f"--at takes {self.name}'s {self.sweep}, as in {','.join(map(str, self.points))}; "
            f"got {','.join(map(str, given))}."
        )


def line(means: Mapping[Point, float], series: str, measure: str) -> dict[Any, float]:
    """One line of a plot, in the order of the sweep."""
    return {p.at: v for p, v in means.items() if (p.series, p.measure) == (series, measure)}
