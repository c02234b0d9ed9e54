import numpy as np
import pytest


@pytest.fixture
def assert_same():
    """That results in any kind of object hold what those from a file do."""

    def check(found, expected, but=()):
        assert "ok" in expected["status"]
        for name in expected.keys() - set(but):
            values = np.asarray(found[name]).ravel()
            if expected[name].dtype.kind == "f":
                np.testing.assert_allclose(values, expected[name], rtol=1e-5, err_msg=name)
            else:
                assert values.tolist() == expected[name].tolist(), name

    return check
