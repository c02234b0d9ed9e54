import time

import pytest

from tests import fuzzing
from tests.fuzzing import Target, check


def test_a_traceback_and_a_hang_are_both_found(monkeypatch):
    with pytest.raises(AssertionError, match="ValueError"):
        check(Target(int, [b"123"]), 50)
    monkeypatch.setattr(fuzzing, "SECONDS_A_CASE", 1)
    with pytest.raises(AssertionError, match="no answer"):
        check(Target(lambda _: time.sleep(30), [b"123"]), 1)
