"""One stretch of training, which survives being killed."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rgkeras.console import log, progress
from rgkeras.errors import InputError
from rgkeras.files import atomic
from rgkeras.inference.run_folder import History, RunFolder
from rgkeras.methods.method import Method

SECONDS_BETWEEN_CHECKPOINTS = 10.0


@dataclass(frozen=True)
class Stage:
    """A compiled method and its schedule.

    Attributes:
        batches: Gives the batches from a step on.
        watch: Called with the number of epochs done; returns further measures to record.
        keep_best: One of those measures. The stage ends on the weights that gave its highest value.
    """

    name: str
    method: Method
    batches: Callable[[int], tf.data.Dataset]
    epochs: int
    steps_per_epoch: int
    watch: Callable[[int], dict[str, float]] = lambda epochs: {}
    keep_best: str | None = None

    def run(self, run: RunFolder) -> History:
        """Train from the last checkpoint, if there is one, to the end."""
        first_batch = next(iter(self.batches(0)))
        # Two images, as oneDNN convolves a batch of one a thousand times more slowly.
        self.method(keras.tree.map_structure(lambda x: x[:2], first_batch[0]))
        self.method.optimizer.build(self.method.trainable_weights)

        state = _State(self.method, run, self.name)
        done = len(state.history.get("loss", ()))
        if done:
            log.info(f"Resuming {self.name} after epoch {done} of {self.epochs}.")
        steps = self.steps_per_epoch
        with progress(self.name.capitalize(), self.epochs * steps, done * steps) as advance:
            if done < self.epochs:
                self.method.fit(
                    self.batches(done * steps),
                    initial_epoch=done,
                    epochs=self.epochs,
                    steps_per_epoch=steps,
                    callbacks=[_Recorder(self, state, run.tensorboard / self.name, advance)],
                    shuffle=False,
                    verbose=0,
                )
        for variable, value in zip(self.method.weights, state.best, strict=bool(state.best)):
            variable.assign(value)
        return state.history


class _State:
    """All that the next step depends on: weights, optimiser, random generators, best so far."""

    def __init__(self, method: Method, run: RunFolder, stage: str) -> None:
        self.variables = method.variables + method.optimizer.variables
        self.path = run.checkpoint(stage)
        self.history: History = {}
        self.best: list[Any] = []
        if self.path.exists():
            self.history = run.history(stage)
            with np.load(self.path) as stored:
                values = [stored[f"arr_{index}"] for index in range(len(stored) - 1)]
            for variable, value in zip(self.variables, values, strict=False):
                variable.assign(value)
            self.best = values[len(self.variables) :]

    def save(self) -> None:
        values = [variable.numpy() for variable in self.variables]
        with atomic(self.path) as scratch:
            np.savez(scratch, *values, *self.best, history=json.dumps(self.history))


class _Recorder(keras.callbacks.Callback):
    def __init__(
        self, stage: Stage, state: _State, board: Path, advance: Callable[[int], None]
    ) -> None:
        super().__init__()
        self.stage, self.state, self.advance = stage, state, advance
        self.writer = tf.summary.create_file_writer(str(board))
        self.saved_at = -math.inf

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        self._require_finite("The loss", logs["loss"])
        self.advance(1)

    def _require_finite(self, what: str, value: float) -> None:
        if not math.isfinite(value):
            raise InputError(
                f"{what} became {value} during {self.stage.name}, so training stopped; "
                "lower the learning rate with --set, and train into a new --out."
            )

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        stage, history = self.stage, self.state.history
        with self.writer.as_default(step=epoch + 1):
            measures = {**logs, **stage.watch(epoch + 1)}
            for name, value in measures.items():
                tf.summary.scalar(name, value)
        if stage.keep_best:
            earlier = (value for _, value in history.get(stage.keep_best, ()))
            if measures[stage.keep_best] > max(earlier, default=-math.inf):
                self.state.best = stage.method.get_weights()
        for name, value in measures.items():
            history.setdefault(name, []).append((epoch + 1, float(value)))
        if (
            epoch + 1 == stage.epochs
            or time.monotonic() > self.saved_at + SECONDS_BETWEEN_CHECKPOINTS
        ):
            # A ReLU can turn NaN into 0, and so hide a ruined network from the loss.
            largest = np.max([np.abs(weight).max() for weight in stage.method.get_weights()])
            self._require_finite("A weight", largest)
            self.writer.flush()
            self.state.save()
            self.saved_at = time.monotonic()

    def on_train_end(self, logs: Any = None) -> None:
        self.writer.close()
