"""Train the linker on FIRST's catalogue, with no labels, and store its weights in the package.

    python benchmarks/sources/train_linker.py ../shared/data

The sky is folded, so that every other strip lies on its neighbour. Two components from different
strips are then strangers for certain, and strangers are as often from one strip as from two. So if
a pair is one galaxy with chance p, it is from one strip with chance (1 + p) / 2, which can be
fitted. That holds for groups too, and for whatever is measured of their surroundings.
"""

import argparse
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
from first_rows import read_first
from scipy.special import expit

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.radio.sources.joining import LIKELY
from rgkeras.data.radio.sources.linking.features import Links, group_features, pair_features, rivals
from rgkeras.data.radio.sources.linking.growth import first_links, grow
from rgkeras.data.radio.sources.linking.neighbours import near_pairs
from rgkeras.data.radio.sources.linking.networks import WEIGHTS, Linker, Network
from rgkeras.data.radio.sources.linking.patches import Patches, patches_of

type Examples = tuple[Array, Array, Array]  # Features, log odds to add to, and "from one strip".

WIDTH, BATCH = 48, 1024


def folded(rows: Components, strip: float, shapeless: float) -> tuple[Patches, Array]:
    """The patches, and which were moved. A share of the sky loses its shapes, as some tables do."""
    number = (rows.ra // strip).astype(int)
    moved = number % 2 == 1
    hidden = np.where(
        np.random.default_rng(0).random(number.max())[number // 2] < shapeless, np.nan, 0
    )
    rows = replace(rows, ra=rows.ra - strip * moved, major=rows.major + hidden)
    return patches_of(rows), moved


def pair_examples(patches: Patches, moved: Array) -> Examples:
    bright, faint, strangers = near_pairs(patches, np.full(len(patches), -1))
    features = pair_features(patches[bright], patches[faint])
    return features, -np.log(strangers), moved[bright] == moved[faint]


def group_examples(patches: Patches, moved: Array, linker: Linker) -> Examples:
    """The links that this linker meets as it works."""
    seen = []

    def watch(groups: Patches, links: Links, row: Array) -> None:
        best, every = rivals(links, len(groups)), np.arange(len(links.odds))
        together = moved[row[links.bright]] == moved[row[links.faint]]
        seen.append((group_features(groups, links, best, every), links.odds, together))

    grow(patches, first_links(patches, np.full(len(patches), -1), linker), linker, LIKELY, watch)
    return stacked(seen)


def stacked(parts: list[Examples]) -> Examples:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def fit(examples: Examples, steps: int) -> Network:
    """By Adam. It is written out because scikit-learn has neither this loss nor an offset."""
    random, (features, offset, together) = np.random.default_rng(0), examples
    mean, spread = features.mean(axis=0), features.std(axis=0)
    features, offset = (features - mean) / spread, offset.astype(np.float32)
    sizes = [features.shape[1], WIDTH, WIDTH, 1]
    layers = [
        random.normal(0, n**-0.5, (n + 1, m)).astype("f4") for n, m in itertools.pairwise(sizes)
    ]
    layers[-1] *= 0.1
    first, second = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step in range(steps):
        rows = random.integers(len(features), size=BATCH)
        inputs = [features[rows]]
        for layer in layers[:-1]:
            inputs.append(np.maximum(inputs[-1] @ layer[:-1] + layer[-1], 0))
        p = expit(offset[rows] + Network(layers[-1:])(inputs[-1]))
        slope = np.where(together[rows], -p * (1 - p) / (1 + p), p)[:, None] / BATCH
        rate = 4e-3 * min(step / 200, 1 - step / steps)
        for layer, values, m, v in reversed(list(zip(layers, inputs, first, second, strict=True))):
            gradient = np.vstack([values.T @ slope, slope.sum(axis=0)])
            slope = (slope @ layer[:-1].T) * (values > 0)
            m += 0.1 * (gradient - m)
            v += 0.01 * (gradient**2 - v)
            layer -= rate * (m / (np.sqrt(v) + 1e-8) + 0.1 * layer)
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Network(layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--folds", type=int, default=1, help="each gives new strangers")
    arguments = parser.parse_args()
    rows = read_first(arguments.data)
    skies = [folded(rows, 2 + 0.37 * fold, shapeless=0.1) for fold in range(arguments.folds)]
    pairs = fit(stacked([pair_examples(*sky) for sky in skies]), arguments.steps)
    linker = Linker(pairs, lambda features: np.zeros(len(features)))
    groups = fit(stacked([group_examples(*sky, linker) for sky in skies]), arguments.steps)
    networks = {"pairs": pairs, "groups": groups}
    np.savez(
        arguments.out,
        **{f"{name}{n}": w for name, each in networks.items() for n, w in enumerate(each.layers)},
    )


if __name__ == "__main__":
    main()
