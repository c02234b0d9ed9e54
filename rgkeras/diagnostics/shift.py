"""How far two sets of embeddings are from each other, and whether chance could explain it."""

import numpy as np

from rgkeras.arrays import Array

_MOST_TESTED = 1000
_PERMUTATIONS = 999
_BIAS_DRAWS = 8


def frechet_distance(first: Array, second: Array) -> float:
    """Between Gaussians fitted to two sets of rows, as in Slijepcevic et al. (2022).

    The trace of √(Σ₁Σ₂) is the sum of the singular values of R₁R₂ᵀ, where RᵀR = Σ. That needs no
    matrix root, so it stays finite with fewer rows than features.
    """
    means, roots = [], []
    for rows in (first.astype(float), second.astype(float)):
        means.append(rows.mean(axis=0))
        roots.append(np.linalg.qr(rows - means[-1], mode="r") / max(len(rows) - 1, 1) ** 0.5)
    shared = np.linalg.svd(roots[0] @ roots[1].T, compute_uv=False).sum()
    squares = sum(np.sum(each**2) for each in (means[0] - means[1], *roots))
    return max(float(squares - 2 * shared), 0.0)


def unbiased_frechet_distance(first: Array, second: Array, seed: int = 0) -> float:
    """Less what sets of these sizes show by chance, which is most of it for fifty images."""
    random, both = np.random.default_rng(seed), np.concatenate([first, second])
    halves = (np.split(random.permutation(both), [len(first)]) for _ in range(_BIAS_DRAWS))
    chance = np.mean([frechet_distance(*pair) for pair in halves])
    return max(frechet_distance(first, second) - float(chance), 0.0)


def shift_p_value(first: Array, second: Array, seed: int = 0) -> float:
    """A permutation test of the maximum mean discrepancy (Gretton et al. 2012)."""
    random = np.random.default_rng(seed)
    first, second = (random.permutation(each)[:_MOST_TESTED] for each in (first, second))
    both = np.concatenate([first, second]).astype(np.float32)
    lengths = (both**2).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * both @ both.T
    kernel = np.exp(-2 * distances / max(distances.mean(), 1e-6))
    sides = np.where(np.arange(len(both)) < len(first), 1 / len(first), -1 / len(second))
    splits = np.array([sides, *(random.permutation(sides) for _ in range(_PERMUTATIONS))], "f")
    discrepancies = ((splits @ kernel) * splits).sum(axis=1)
    return float(np.mean(discrepancies >= discrepancies[0] - 1e-7))
