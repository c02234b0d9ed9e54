"""Embedding with the `earth` backbone, against transformers in PyTorch on the same weights.

    python benchmarks/backbone.py speed
    python benchmarks/backbone.py accuracy ucmerced_landuse:train

Every contender takes prepared uint8 pixels to the same features, on all cores and with no cache.
The baseline has 224 pixels a side, to which transformers' own processor brings any image. It is
also scored with the mean patches that rgkeras 0.1.0 took as its features.
Accuracy is that of the recipe's own whitening and head on each contender's features, within the
training split: on the hidden labels of 20 draws of four a class, and by five rounds of five-fold
cross-validation with all the labels.
"""

import argparse
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import Contender, apart, hardware, if_bfloat16, race, show

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import open_data
from rgkeras.data.preparation import RGB
from rgkeras.recipes.earth.recipe import LARGE_SIDE, SMALL_SIDE, Earth

RECIPE = Earth()
SIZES = RECIPE.size, LARGE_SIDE, SMALL_SIDE
TIMED_IMAGES, BATCH, WIDTH = 16, 8, 384
# What follows the class token: a statistic of a layer's patches.
POOLED = [(layer, statistic) for layer in (9, 11) for statistic in (np.mean, np.std)]
MEANS = [(layer, np.mean) for layer in (8, 10, 12)]


def pytorch(dtype: str, pixels: Path, pooled: list[Any] = POOLED) -> Callable[[], Array]:
    import torch
    import transformers

    precision = getattr(torch, dtype)
    model = transformers.AutoModel.from_pretrained(RECIPE.backbone, dtype=precision).eval()
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    images = torch.from_numpy(np.load(pixels))

    @torch.inference_mode()
    def embed(batch: torch.Tensor) -> Array:
        scaled = ((batch / 255 - mean) / deviation).permute(0, 3, 1, 2).to(precision)
        states = model(scaled, output_hidden_states=True).hidden_states
        layers = {12, *dict(pooled)}
        tokens = {layer: model.layernorm(states[layer]).float().numpy() for layer in layers}
        patches = [statistic(tokens[layer][:, 1:], axis=1) for layer, statistic in pooled]
        return np.hstack([tokens[12][:, 0], *patches])

    return lambda: np.concatenate([embed(batch) for batch in images.split(BATCH)])


def ours(graph: Path, pixels: Path) -> Callable[[], Array]:
    from rgkeras.inference.model import open_session
    from rgkeras.parallel import CORES

    session, images, threads = open_session(graph), np.load(pixels), ThreadPoolExecutor(CORES)

    def embed(image: Array) -> Array:
        return session.run(["features"], {"image": image[None]})[0]

    return lambda: np.concatenate(list(threads.map(embed, images)))


def write_graph(path: Path, size: int) -> None:
    from rgkeras.recipes.earth.backbone import pretrained_features
    from rgkeras.recipes.earth.dinov2_graph import dinov2_graph

    network = pretrained_features(RECIPE.backbone, RGB.resized(size))
    path.write_bytes(dinov2_graph(network, int8=True).SerializeToString())


def once(contender: Callable[[], Callable[[], Array]]) -> Array:
    return contender()()


def accuracies(features: Array, truth: Array) -> tuple[float, float]:
    from rgkeras.diagnostics.neighbours import unit
    from rgkeras.heads.spreading import HeadFitter
    from rgkeras.heads.whitening import fit_whitening
    from rgkeras.training.sets.splits import stratified_order

    blocks = features.shape[1] // WIDTH
    whitening = fit_whitening(features, [WIDTH] * blocks, [1] * blocks, RECIPE.width)
    embeddings, classes = unit(whitening(features)), truth.max() + 1

    def right(head: Callable[[Array], Array], rows: Array) -> float:
        return np.mean(head(embeddings[rows]).argmax(axis=1) == truth[rows])

    def with_few(seed: int) -> float:
        labels, hidden = truth.copy(), stratified_order(truth, seed)[4 * classes :]
        labels[hidden] = -1
        return right(HeadFitter(embeddings, labels, classes, RECIPE).pooled(), hidden)

    folds = [rows for seed in range(5) for rows in np.array_split(stratified_order(truth, seed), 5)]
    fitter = HeadFitter(embeddings, truth, classes, RECIPE)
    every = [right(fitter.alone(without=rows), rows) for rows in folds]
    return np.mean([with_few(seed) for seed in range(20)]), np.mean(every)


def show_accuracies(images: ImageSet, baseline: Contender, others: dict[str, Contender]) -> None:
    truth = np.unique(images.labels, return_inverse=True)[1]

    def row(name: str, features: Array) -> None:
        few, every = accuracies(features, truth)
        print(f"| {name} | {few:.1%} | {every:.1%} |", flush=True)

    print(f"| {images.title} | four labels a class | all labels |\n|---|--:|--:|")
    both = apart(once, partial(baseline, POOLED + MEANS))
    token, pooled, means = np.hsplit(both, [WIDTH, WIDTH * (1 + len(POOLED))])
    row("transformers, mean patches", np.hstack([token, means]))
    row("transformers", np.hstack([token, pooled]))
    for name, contender in others.items():
        row(name, apart(once, contender))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "accuracy"])
    parser.add_argument("data", nargs="?", default="ucmerced_landuse")
    arguments = parser.parse_args()
    is_timed = arguments.measure == "speed"
    if is_timed:
        shape = TIMED_IMAGES, *RGB.shape
        images = open_data(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    else:
        images = open_data(arguments.data)
    with tempfile.TemporaryDirectory() as folder:
        pixels = {size: Path(folder, f"{size}.npy") for size in SIZES}
        sized = {}
        for size, path in pixels.items():
            preparation = images.preparation().resized(size)
            np.save(path, images.read(preparation).pixels.take(preparation.colour, axis=-1))
            apart(write_graph, graph := path.with_suffix(".onnx"), size)
            sized[f"rgkeras, {size} pixels"] = partial(ours, graph, path)
        baseline = partial(pytorch, "float32", pixels[RECIPE.size])
        if is_timed:
            small = partial(pytorch, "float32", pixels[SMALL_SIDE])
            halved = partial(pytorch, "bfloat16", pixels[RECIPE.size])
            contenders = {
                "transformers": baseline,
                **sized,
                f"transformers, {SMALL_SIDE} pixels": small,
                **if_bfloat16({"transformers, bfloat16": halved}),
            }
            show(f"{TIMED_IMAGES} images, {hardware()}", race(contenders, calls=1))
        else:
            show_accuracies(images, baseline, sized)


if __name__ == "__main__":
    main()
