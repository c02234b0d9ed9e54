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
from typing import NamedTuple

import numpy as np
from first_rows import folded, read_first, smoothed
from scipy.special import expit

from rgkeras.arrays import Array
from rgkeras.data.radio.sources.components import Components
from rgkeras.data.radio.sources.joining import LIKELY
from rgkeras.data.radio.sources.linking.features import Links, group_features, pair_features, rivals
from rgkeras.data.radio.sources.linking.growth import CERTAIN, first_links, grow
from rgkeras.data.radio.sources.linking.neighbours import are_blended, near_pairs
from rgkeras.data.radio.sources.linking.networks import WEIGHTS, Linker, Network
from rgkeras.data.radio.sources.linking.patches import Patches, patches_of
from rgkeras.data.radio.sources.linking.sidelobes import doubt_sidelobes

type Examples = tuple[Array, Array, Array]  # Features, log odds to add to, and "from one strip".

WIDTH, BATCH = 48, 1024


class Sky(NamedTuple):
    patches: Patches
    moved: Array
    sidelobe: Array


def sky_of(rows: Components, strip: float) -> Sky:
    """Folded. A tenth of it loses its shapes, which some tables lack."""
    rows, moved = folded(rows, strip)
    major = np.where(rows.dec % 5 < 0.5, np.nan, rows.major)
    return Sky(patches_of(replace(rows, major=major)), moved, rows.sidelobe)


def pair_examples(sky: Sky) -> Examples:
    bright, faint, strangers = near_pairs(sky.patches, np.full(len(sky.moved), -1))
    parted = ~are_blended(sky.patches, bright, faint)
    bright, faint, strangers = bright[parted], faint[parted], strangers[parted]
    features = pair_features(sky.patches[bright], sky.patches[faint])
    return features, -np.log(strangers), sky.moved[bright] == sky.moved[faint]


def group_examples(sky: Sky, linker: Linker) -> Examples:
    """The links that this linker meets as it works."""
    seen = []

    def watch(groups: Patches, links: Links, row: Array) -> None:
        doubted = np.flatnonzero(links.odds < CERTAIN)
        features = group_features(groups, links, rivals(links, len(groups)), doubted)
        bright, faint, odds = links.take(doubted)
        seen.append((features, odds, sky.moved[row[bright]] == sky.moved[row[faint]]))

    links = first_links(sky.patches, np.full(len(sky.moved), -1), linker)
    held, _ = doubt_sidelobes(sky.patches, links, sky.sidelobe)
    grow(sky.patches, links.take(~held), linker, LIKELY, watch)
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
    parser.add_argument("--steps", type=int, default=12000)
    arguments = parser.parse_args()
    rows = read_first(arguments.data)
    # Each width of strip gives new strangers.
    skies = [sky_of(rows, strip) for strip in (2.0, 2.4, 3.0)]
    skies.append(sky_of(smoothed(rows, 13.0)[0], 3.6))
    pairs = fit(stacked([pair_examples(sky) for sky in skies]), arguments.steps)
    linker = Linker(pairs, lambda features: np.zeros(len(features)))
    groups = fit(stacked([group_examples(sky, linker) for sky in skies]), arguments.steps)
    networks = {"pairs": pairs, "groups": groups}
    np.savez(
        arguments.out,
        **{f"{name}{n}": w for name, each in networks.items() for n, w in enumerate(each.layers)},
    )


if __name__ == "__main__":
    main()
