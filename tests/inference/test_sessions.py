from unittest.mock import Mock

import onnxruntime
import pytest

from rgkeras.inference.model import open_session


@pytest.mark.parametrize(
    ("available", "used"),
    [("Azure CPU", "CPU"), ("Tensorrt CUDA Azure CPU", "CUDA CPU")],
)
def test_a_gpu_comes_first_and_nothing_is_remote(monkeypatch, available, used):
    def providers(names):
        return [f"{name}ExecutionProvider" for name in names.split()]

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers(available))
    monkeypatch.setattr(onnxruntime, "preload_dlls", Mock())
    monkeypatch.setattr(onnxruntime, "InferenceSession", session := Mock())
    open_session(b"")
    asked = session.call_args.kwargs["providers"]
    assert [each if isinstance(each, str) else each[0] for each in asked] == providers(used)
