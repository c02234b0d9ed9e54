import numpy as np
import pytest

from rgkeras.heads.point_classes import with_points_apart
from rgkeras.heads.ridge import Linear


@pytest.mark.parametrize("start", [-5, 5])
def test_the_boundary_goes_to_where_the_point_sources_end(start):
    labels = np.array([0, 0, 1, 1])
    sizes = np.concatenate([[0.1, 0.2, 2, 3], np.linspace(0, 4, 200)])[:, None]
    head = Linear(np.array([[-1.0, 0]]), np.array([start, 0.0]))
    is_point = sizes[:, 0] < 1
    moved = with_points_apart(head, sizes, is_point, labels, np.arange(4))
    np.testing.assert_array_equal(moved(sizes).argmax(axis=1) == 0, is_point)
    assert with_points_apart(head, sizes, is_point, labels, np.arange(2, 4)) is head
