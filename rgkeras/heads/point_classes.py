"""A class of point sources, whose size the pool shows far better than a few labels do."""

import numpy as np

from rgkeras.arrays import Array
from rgkeras.heads.ridge import Linear


def point_classes(labels: Array, is_point: Array) -> Array:
    """The classes most of whose examples are point sources."""
    classes, numbers, totals = np.unique(labels, return_inverse=True, return_counts=True)
    points = np.bincount(numbers, is_point, len(classes))
    # With two classes, a lone example is likelier a distant galaxy than a kind of its own.
    fewest = 2 if len(classes) == 2 else 1
    return classes[(points >= fewest) & (points > 0.6 * totals)]


def with_points_apart(
    head: Linear, inputs: Array, is_point: Array, labels: Array, rows: Array
) -> Linear:
    """Move the boundary of those classes to where it best parts point sources from the others.

    Args:
        inputs: Of the labelled images, and then of the pool.
        rows: The labels that may be used. Together they have as much say as the pool.
    """
    is_of_points = np.isin(range(len(head.bias)), point_classes(labels[rows], is_point[rows]))
    in_pool = is_point[len(labels) :]
    if not (is_of_points.any() and in_pool.any()) or is_of_points.all():
        return head
    votes = np.concatenate([np.zeros(len(labels)), np.where(in_pool, 1, -1)])
    votes[rows] = np.where(is_of_points[labels[rows]], 1, -1) * len(in_pool) / len(rows)
    scores = head(inputs)
    leads = scores[:, is_of_points].max(axis=1) - scores[:, ~is_of_points].max(axis=1)
    order = np.argsort(-leads)
    last = np.argmax(np.cumsum(votes[order]))
    return head._replace(bias=head.bias - is_of_points * leads[order[last : last + 2]].mean())
