"""The losses, in `keras.ops` alone."""

from keras import ops

from rgkeras.arrays import Tensor


def pseudo_labels(weak_logits: Tensor, threshold: float) -> Tensor:
    """One-hot rows where the weak view's confidence reaches `threshold`; zeros elsewhere."""
    probabilities = ops.softmax(ops.stop_gradient(weak_logits))
    confident = ops.cast(ops.max(probabilities, axis=-1, keepdims=True) >= threshold, "float32")
    return confident * ops.one_hot(ops.argmax(probabilities, axis=-1), weak_logits.shape[-1])


def pseudo_label_loss(targets: Tensor, strong_logits: Tensor) -> Tensor:
    """Equation 2 of Slijepcevic et al. (2022), as a mean over the whole unlabelled batch."""
    return -ops.mean(ops.sum(targets * ops.log_softmax(strong_logits), axis=-1))


def nt_xent(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """SimCLR's loss (Chen et al. 2020, Equation 1) on two views' (batch, width) projections.

    With (batch, members, width), it is the mean of an ensemble's separate losses.
    """
    batch = ops.shape(first)[0]
    both = ops.normalize(ops.concatenate([first, second]), axis=-1)
    partners = ops.sum(both[:batch] * both[batch:], axis=-1) / temperature
    both = ops.moveaxis(both, 0, -2)
    similarity = ops.matmul(both / temperature, ops.swapaxes(both, -1, -2))
    others = ops.logsumexp(similarity - 1e9 * ops.eye(2 * batch), axis=-1)
    return ops.mean(others) - ops.mean(partners)
