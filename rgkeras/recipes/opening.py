"""Opening DATA to learn from: as points, where a map is wanted, or else as images."""

from rgkeras.data.image_set import ImageSet
from rgkeras.data.memory.labels import label_files
from rgkeras.data.open import Data, Labels, open_shared
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import ANY_MAP, Preparation
from rgkeras.recipes import named_recipe


def open_to_learn(
    data: Data,
    labels: Labels | None,
    recipe: str | None,
    settled: Preparation | None,
    options: DataOptions,
) -> ImageSet:
    """`settled` is the preparation of the run that this one starts from, if any."""
    if settled or recipe:
        by_pixel = ANY_MAP if recipe and named_recipe(recipe).maps_pixels else None
        return open_shared(data, labels, settled or by_pixel, options)
    if labels is not None and not options.get("tile") and (paths := label_files(labels, None)):
        from rgkeras.data.maps.choice import are_scenes, labels_places

        if any(labels_places(path, options.get("columns")) for path in paths):
            points = open_shared(data, labels, ANY_MAP, options)
            if are_scenes(points):
                return points
    return open_shared(data, labels, None, options)
