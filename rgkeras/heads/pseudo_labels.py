"""FixMatch for a head on a frozen featuriser, made safe for a pool that differs from the labels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from rgkeras.arrays import Array
from rgkeras.diagnostics.fractions import likeliest_fractions, under_fractions
from rgkeras.diagnostics.neighbours import nearest, unit
from rgkeras.heads.calibration import usual_inverse_temperature
from rgkeras.heads.ridge import Linear, class_prior, label_weights, ridge_head

_FAMILIAR = 0.9  # This share of the labelled images are as near to another as a pool image must be.


@dataclass(frozen=True, eq=False)
class HeadFixMatch:
    """Confident answers on the pool's plain views become targets for its strong views.

    The pool's class fractions are estimated and evened out, so a lopsided pool does not move the
    boundary. An image far from every labelled one may be of no known class, and is passed over.

    Attributes:
        weak: The head's input for each of the pool's images.
        strong: The same, for a strong view of each.
    """

    weak: Array
    strong: Array
    ridge: float
    threshold: float
    pool_weight: float

    def refit(self, head: Linear, inputs: Array, labels: Array) -> Linear:
        classes = len(head.bias)
        prior = class_prior(labels, classes)
        familiar = self._familiar(unit(inputs))
        if not familiar.any():
            return head
        guesses = softmax(usual_inverse_temperature(classes) * head(self.weak[familiar]), axis=1)
        fractions = likeliest_fractions(guesses, prior)
        guesses = under_fractions(guesses, prior, fractions)
        sure = guesses.max(axis=1) >= self.threshold
        guessed = guesses[sure].argmax(axis=1)
        counts = np.maximum(np.bincount(guessed, minlength=classes), len(labels) * prior)
        weights = self.pool_weight * (len(labels) * prior / counts)[guessed]
        return ridge_head(
            np.concatenate([inputs, self.strong[familiar][sure]]),
            np.concatenate([labels, guessed]),
            np.concatenate([label_weights(labels, classes), weights]),
            classes,
            self.ridge * (1 + self.pool_weight),
        )

    def _familiar(self, labelled: Array) -> Array:
        usual = (
            np.quantile(nearest(labelled, None, 1)[0], 1 - _FAMILIAR) if len(labelled) > 1 else 1
        )
        return nearest(unit(self.weak), labelled, 1)[0][:, 0] >= usual
