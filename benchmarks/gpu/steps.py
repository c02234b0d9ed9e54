"""The training steps on a GPU, and whether it computes what the CPU does.

    KERAS_BACKEND=jax python -m benchmarks.gpu.steps

A step includes making its views, and sending its images to the GPU. The baseline needs PyTorch.
"""

import time
import timeit
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import NamedTuple

import jax
import keras
import numpy as np

from benchmarks.gpu.restated import FixMatchStep, Step, radio_step, scene_step
from rgkeras.arrays import Array
from tfds_builders.simulated_galaxies.simulation import simulate

LABELLED, POOL, STEPS, ROUNDS = 20, 140, 100, 7
LABELS = np.arange(LABELLED) % 2


class Work(NamedTuple):
    new_step: Callable[[], Step]
    images: Array

    def step(self, policy: str) -> Step:
        """The same weights and draws each time."""
        keras.config.set_dtype_policy(policy)
        keras.utils.set_random_seed(0)
        step = self.new_step()
        step.build(self.images.shape)
        return step

    def timed(self, policy: str) -> tuple[str, str, str]:
        """Milliseconds a step; seconds for the first round, which compiles; how the loss fell."""
        step, optimizer, marks = self.step(policy), keras.optimizers.Adam(5e-4), []
        if policy == "mixed_float16":
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
        step.compile(optimizer, jit_compile=True)
        clock = keras.callbacks.LambdaCallback(
            on_train_begin=lambda _: marks.append(time.perf_counter()),
            on_epoch_end=lambda *_: marks.append(time.perf_counter()),
        )
        stream, size = np.concatenate([self.images] * STEPS), len(self.images)
        options = {"epochs": 1 + ROUNDS, "shuffle": False, "verbose": 0, "callbacks": [clock]}
        losses = step.fit(stream, batch_size=size, **options).history["loss"]
        first, *rounds = np.diff(marks)
        fall = f"{losses[0]:.2f} to {losses[-1]:.2f}"
        return f"{1e3 * median(rounds) / STEPS:.2f}", f"{first:.1f}", fall

    def computed(self, device: str, policy: str, views: Array | None = None) -> list[Array]:
        """Views; the network's outputs, for these `views` if they are given; and the loss."""
        with keras.device(device):
            step = self.step(policy)

            @jax.jit
            def compute(images: Array, views: Array | None) -> tuple[Array, ...]:
                with keras.StatelessScope():
                    own = step.view(images)
                    return own, step.outputs(own if views is None else views), step(images)

            return [np.asarray(each, float) for each in compute(self.images, views)]


def pytorch_seconds(galaxies: Array, views_are_ready: bool) -> float:
    from benchmarks import torch_fixmatch

    known, pool = np.split(galaxies, [LABELLED])
    step = torch_fixmatch.training(known, LABELS, pool, "cuda", views_are_ready)
    return median(timeit.repeat(step, number=10, repeat=1 + ROUNDS)[1:]) / 10


def main() -> None:
    galaxies = np.stack([simulate(1, index).pixels for index in range(LABELLED + POOL)])
    scenes = np.random.default_rng(0).integers(0, 256, (128, 96, 96, 3), np.uint8)
    print("Errors are ‖GPU − CPU‖ / ‖CPU‖, with the CPU in float32.\n")
    print("| step | as | ms | first round, s | loss | error: views | network | loss |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name, are_ready in {"PyTorch and Pillow": False, "PyTorch, views ready": True}.items():
        print(f"| FixMatch | {name} | {1e3 * pytorch_seconds(galaxies, are_ready):.2f} |")
    for title, work in {
        "FixMatch": Work(partial(FixMatchStep, 0.8, 9), galaxies),
        "SimCLR of `radio`": Work(radio_step, galaxies[:64]),
        "SimCLR of `earth-scratch`": Work(scene_step, scenes),
    }.items():
        right = work.computed("cpu:0", "float32")
        for policy in "mixed_float16", "float32":
            pairs = zip(work.computed("gpu:0", policy, right[0]), right, strict=True)
            gaps = (f"{np.linalg.norm(a - b) / np.linalg.norm(b):.0e}" for a, b in pairs)
            print("|", " | ".join([title, policy, *work.timed(policy), *gaps]), "|", flush=True)


if __name__ == "__main__":
    main()
