"""`tang-fixmatch` at 50 labels, with and without Solarize: minutes on a GPU, hours on two cores.

    python -m benchmarks.gpu.reproduction draw draws.npz --data DIR
    KERAS_BACKEND=jax python -m benchmarks.gpu.reproduction train draws.npz

`draw` saves MiraBest with the labels that `rgkeras train` draws for each seed. `train` needs only
JAX and Keras. It prints a line a run, and then the means.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import keras
import numpy as np

from benchmarks.gpu.restated import PUBLISHED, FixMatchStep
from benchmarks.seeds import mean_and_error
from rgkeras.arrays import Array
from rgkeras.augment.operations import OPERATIONS, Solarize, SolarizeAdd

LABELS, SEEDS = 50, 10
METHODS = {
    "FixMatch": OPERATIONS,
    "FixMatch without Solarize": [op for op in OPERATIONS if op not in (Solarize, SolarizeAdd)],
    "Supervised": [],
}
POOL, LABELLED, VALIDATION, TEST = range(4)


def draw(path: Path, data: Path) -> None:
    from rgkeras.data.open import open_data
    from rgkeras.data.preparation import FIRST
    from rgkeras.training.sets.inputs import read_inputs
    from rgkeras.training.sets.splits import drawn, with_validation

    train, test = (open_data(f"mirabest:{name}", manual_dir=data) for name in ("train", "test"))
    inputs = read_inputs(train, [], test, FIRST)
    known, every = inputs.data, inputs.data + inputs.test
    roles = np.full((SEEDS, len(every)), POOL)
    roles[:, len(known) :] = TEST
    for seed, role in enumerate(roles):
        labelled, validation = with_validation(drawn(known, LABELS, seed), known, seed)
        role[np.isin(every.ids, labelled.ids)] = LABELLED
        role[np.isin(every.ids, validation.ids)] = VALIDATION
    np.savez_compressed(path, pixels=every[:], labels=every.labels == "FRII", roles=roles)


def trainer(new_step: Callable[[], FixMatchStep], pixels: Array, labels: Array) -> Callable:
    """From a seed and its rows, whether each image is right by the best epoch's weights."""
    step, adam = new_step(), keras.optimizers.Adam(PUBLISHED.learning_rate, epsilon=1e-8)
    step.build(pixels.shape)
    adam.build(step.trainable_variables)

    @jax.jit
    def fit(start: Any, pixels: Any, labels: Any, schedule: Any, validation: Any) -> Any:
        def are_right(weights: Any, rows: Any) -> Any:
            logits, _ = step.stateless_call(*weights, pixels[rows], training=False)
            return logits.argmax(axis=1) == labels[rows]

        def descend(state: Any, rows: Any) -> Any:
            trained, others, moments = state
            batch = pixels[rows], labels[rows[: PUBLISHED.batch_size]]
            slopes, others = jax.grad(step.stateless_call, has_aux=True)(trained, others, *batch)
            trained, moments = adam.stateless_apply(moments, slopes, trained)
            return (trained, others, moments), None

        def epoch(carried: Any, batches: Any) -> Any:
            state, best = carried
            state, _ = jax.lax.scan(descend, state, batches)
            now = are_right(state[:2], validation).mean(), state[:2]
            return (state, jax.lax.cond(now[0] > best[0], lambda: now, lambda: best)), None

        (_, (_, weights)), _ = jax.lax.scan(epoch, (start, (-1.0, start[:2])), schedule)
        return are_right(weights, np.arange(len(pixels)))

    def run(seed: int, schedule: Array, validation: Array) -> Array:
        keras.utils.set_random_seed(seed)
        fresh = new_step()
        fresh.build(pixels.shape)
        kinds = fresh.trainable_variables, fresh.non_trainable_variables, adam.variables
        start = tuple([each.value for each in kind] for kind in kinds)
        return np.asarray(fit(start, pixels, labels, schedule, validation))

    return run


def schedule(role: Array, sizes: dict[int, int], epochs: int, seed: int) -> Array:
    """The rows of each step of each epoch, passing over them in a new order each time."""
    random, steps = np.random.default_rng(seed), epochs * -(-LABELS // PUBLISHED.batch_size)
    parts = []
    for kind, size in sizes.items():
        rows = np.flatnonzero(role == kind)
        passes = random.permuted(np.tile(rows, (steps * size // len(rows) + 1, 1)), axis=1)
        parts.append(passes.ravel()[: steps * size].reshape(epochs, steps // epochs, size))
    return np.concatenate(parts, axis=2)


def train(path: Path, name: str, epochs: int) -> None:
    with np.load(path) as stored:
        pixels, labels, roles = stored["pixels"], stored["labels"].astype(int), stored["roles"]
    seen, operations = pixels[roles[0] != TEST], METHODS[name]
    moments = float(seen.mean()), float(seen.std())
    run = trainer(lambda: FixMatchStep(*moments, operations), pixels, labels)
    size = PUBLISHED.batch_size
    sizes = {LABELLED: size, POOL: PUBLISHED.pool_ratio * size} if operations else {LABELLED: size}
    scores = []
    for seed, role in enumerate(roles):
        right = run(seed, schedule(role, sizes, epochs, seed), np.flatnonzero(role == VALIDATION))
        scores.append([right[role == kind].mean() for kind in (TEST, POOL)])
        print(name, f"seed {seed}: test {scores[-1][0]:.4f}, hidden {scores[-1][1]:.4f}")
    print(f"| {name} |", " | ".join(map(mean_and_error, zip(*scores, strict=True))), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["draw", "train"])
    parser.add_argument("draws", type=Path)
    parser.add_argument("--data", type=Path, help="The folder of downloaded data.")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--epochs", type=int, default=PUBLISHED.epochs)
    arguments = parser.parse_args()
    if arguments.part == "draw":
        draw(arguments.draws, arguments.data)
    else:
        for method in arguments.methods:
            train(arguments.draws, method, arguments.epochs)
