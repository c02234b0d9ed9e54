from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from rgkeras.data.preparation import RGB
from rgkeras.inference.model import open_session
from rgkeras.recipes.earth.backbone import pretrained_features
from rgkeras.recipes.earth.dinov2_graph import dinov2_graph
from tests.backbones import save_dinov2

FIVE_BANDS = replace(RGB, size=30, bands=tuple("abcde"), colour=(3, 1, 0))
PIXELS = np.random.default_rng(0).integers(0, 256, (9, *FIVE_BANDS.shape), np.uint8)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return pretrained_features(
        save_dinov2(tmp_path_factory.mktemp("dino"), registers=2), FIVE_BANDS
    )


def runner(graph):
    onnx.checker.check_model(graph, full_check=True)
    session = open_session(graph.SerializeToString())
    return lambda pixels: session.run(None, {"image": pixels})[0]


def test_the_float_graph_equals_keras(network):
    features = runner(dinov2_graph(network, int8=False))(PIXELS)
    np.testing.assert_allclose(features, network(PIXELS.astype("float32")), atol=1e-4)
    others = PIXELS[..., [2, 4]]
    summary = np.hstack([others.mean(axis=(1, 2)), others.std(axis=(1, 2))])
    np.testing.assert_allclose(features[:, -4:], summary, atol=1e-3)


def test_int8_is_close_and_ignores_the_rest_of_the_batch(network):
    run = runner(dinov2_graph(network, int8=True))
    together = run(PIXELS)
    assert 1e-4 < abs(together - network(PIXELS.astype("float32")).numpy()).max() < 0.1
    alone = np.concatenate([run(image[None]) for image in PIXELS])
    np.testing.assert_allclose(alone, together, rtol=1e-6, atol=1e-5)


def test_no_pair_of_products_can_overflow_sixteen_bits(network):
    arrays = map(numpy_helper.to_array, dinov2_graph(network, int8=True).graph.initializer)
    greatest = max(int(abs(array).max()) for array in arrays if array.dtype == np.int8)
    assert 2 * 255 * greatest <= np.iinfo(np.int16).max
