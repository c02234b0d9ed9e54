"""What Keras promises of any layer or model, asked of each of ours."""

import importlib
import inspect
import re
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers

import rgkeras
from rgkeras.augment import Chain, DiscMask, RandAugment, RandomOrientation
from rgkeras.augment.operations import OPERATIONS
from rgkeras.augment.random_scene_view import RandomSceneView
from rgkeras.methods import FixMatch, SimCLR, Supervised
from rgkeras.networks.batch_norm import BatchNorm
from rgkeras.networks.tang import TangStem
from rgkeras.recipes.earth import backbone
from rgkeras.recipes.earth_map.network import DistanceHead, Surroundings
from rgkeras.recipes.radio import network, random_view

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.integers(0, 256, (6, 16, 16, 3)).astype("f")
SKY = RANDOM.integers(0, 256, (2, 150, 150, 1)).astype("f")
LABELS, WEIGHTS = np.array([0, 1, 2, 0, 1, 2]), np.float32([3, 0, 1, 0.5, 2, 1])


def small_network():
    keras.utils.set_random_seed(0)
    dense = layers.Dense(3, kernel_regularizer="l2")
    return keras.Sequential([layers.Rescaling(1 / 255), layers.Flatten(), dense])


def small_backbone():
    return keras.Model(images := keras.Input((16, 16, 3)), layers.Conv2D(2, 3)(images))


MAKERS = {
    **{each: lambda each=each: each(seed=1) for each in OPERATIONS},
    Chain: lambda: Chain([RandomOrientation(seed=1), DiscMask(5)]),
    DiscMask: lambda: DiscMask(5),
    RandAugment: lambda: RandAugment(1, seed=1),
    RandomOrientation: lambda: RandomOrientation(6, seed=1),
    RandomSceneView: lambda: RandomSceneView(16, (0.5, 0.9), seed=1),
    BatchNorm: lambda: BatchNorm(0.5),
    TangStem: lambda: TangStem(3, 50),
    backbone.TakeBands: lambda: backbone.TakeBands([2, 0]),
    backbone.BandSummary: backbone.BandSummary,
    backbone.PooledBackbone: lambda: backbone.PooledBackbone(small_backbone()),
    network.SkippingConv: lambda: network.SkippingConv(2, 3, use_bias=False),
    Surroundings: lambda: Surroundings(2, 3),
    DistanceHead: lambda: DistanceHead(4, 3),
    network.TwoSidedConv: lambda: network.TwoSidedConv(2, 3, use_bias=False),
    network.WrapRound: network.WrapRound,
    network.PolarViews: network.PolarViews,
    random_view.RandomRadioView: lambda: random_view.RandomRadioView({"bend": 0.1}, seed=1),
    Supervised: lambda: Supervised(small_network(), DiscMask(7)),
    FixMatch: lambda: FixMatch(small_network(), view := DiscMask(7), Chain([view]), 0.4, 0.5, 2),
    SimCLR: lambda: SimCLR(small_network(), DiscMask(7), temperature=0.3),
}
INPUTS = {Surroundings: SKY[:, :90, :90], DistanceHead: IMAGES[..., 0]}
FITTED_TO = {Supervised: {"y": LABELS}, FixMatch: {"y": LABELS, "pool": IMAGES}, SimCLR: {}}
# Bases; and wrappers of keras-cv's layers, which two recipes train with and no model holds.
NEVER_SAVED = {"Method", "RandomLayer", "Operation", "Drawn", "_Posterize"}


def test_every_layer_and_method_is_here():
    source = Path(rgkeras.__file__).parent
    modules = [
        importlib.import_module(".".join(path.relative_to(source.parent).with_suffix("").parts))
        for path in source.rglob("*.py")
        if re.search(r"^(import|from) keras\b", path.read_text(encoding="utf-8"), re.MULTILINE)
    ]
    classes = {
        each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)
    }
    ours = {c for c in classes if issubclass(c, keras.Layer) and c.__module__.startswith("rgkeras")}
    assert {each.__name__ for each in ours - MAKERS.keys()} == NEVER_SAVED


@pytest.mark.parametrize("kind", MAKERS, ids=lambda kind: kind.__name__)
def test_shapes_configs_and_precision(kind):
    images = SKY if "radio" in kind.__module__ else INPUTS.get(kind, IMAGES)
    layer = MAKERS[kind]()
    claimed = keras.tree.flatten(layer(keras.Input(images.shape[1:])))
    training = {"training": True} if "training" in inspect.signature(layer.call).parameters else {}
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    copy.set_weights(layer.get_weights())
    first, second = (keras.tree.flatten(each(images, **training)) for each in (layer, copy))
    np.testing.assert_array_equal(first, second)
    plain = keras.tree.flatten(layer(images, **dict.fromkeys(training, False)))
    for promised, made in zip(claimed, plain, strict=True):
        assert all(a in (b, None) for a, b in zip(promised.shape[1:], made.shape[1:], strict=True))

    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        mixed = keras.tree.flatten(MAKERS[kind]()(images, **training))
    finally:
        keras.config.set_dtype_policy("float32")
    assert all(np.isfinite(keras.ops.cast(each, "float32")).all() for each in mixed)


@pytest.mark.parametrize("kind", FITTED_TO, ids=lambda kind: kind.__name__)
def test_a_checkpoint_loads_and_trains_on_as_if_never_stopped(kind, tmp_path):
    def fit(method, **options):
        keras.utils.set_random_seed(1)
        return method.fit(IMAGES, **FITTED_TO[kind], verbose=0, **options).history

    whole, weights = tmp_path / "a.keras", tmp_path / "a.weights.h5"
    checkpoints = [
        keras.callbacks.ModelCheckpoint(whole, save_best_only=True),
        keras.callbacks.ModelCheckpoint(weights, save_weights_only=True),
    ]
    method = MAKERS[kind]()
    method.compile("adam", run_eagerly=kind is Supervised)
    fit(method, callbacks=checkpoints, validation_split=0.34)
    loaded, fresh = keras.saving.load_model(whole), MAKERS[kind]()
    fresh.build(IMAGES.shape)
    fresh.load_weights(weights, skip_mismatch=False)
    np.testing.assert_array_equal(fresh(IMAGES), method(IMAGES))
    assert fit(loaded)["loss"] == pytest.approx(fit(method)["loss"], rel=1e-5)
    np.testing.assert_allclose(loaded(IMAGES), method(IMAGES), atol=1e-5)


@pytest.mark.parametrize("kind", [Supervised, FixMatch])
@pytest.mark.parametrize(
    ("compiled", "given"),
    [
        ({}, {"y": LABELS, "sample_weight": WEIGHTS}),
        ({}, {"y": LABELS, "class_weight": {0: 5, 1: 0, 2: 1}}),
        (
            {
                "loss": keras.losses.CategoricalCrossentropy(label_smoothing=0.3),
                "metrics": ["mae"],
                "weighted_metrics": ["accuracy"],
            },
            {"y": np.eye(3)[LABELS], "sample_weight": WEIGHTS, "validation_split": 0.34},
        ),
    ],
)
def test_losses_metrics_and_weights_act_as_in_a_plain_model(kind, compiled, given):
    plain = keras.Sequential([small_network(), layers.Activation("softmax")])
    usual = {"loss": "sparse_categorical_crossentropy", "metrics": ["accuracy"]}
    plain.compile("sgd", **compiled or usual, run_eagerly=True)
    expected = plain.fit(IMAGES, **given, verbose=0).history

    same, pool = layers.Identity(), {"pool": IMAGES} if kind is FixMatch else {}
    method = FixMatch(small_network(), same, same, pool_weight=0) if pool else kind(small_network())
    method.compile("sgd", **compiled, run_eagerly=True)
    found = method.fit(IMAGES, **given, **pool, verbose=0).history
    assert found.keys() - set(kind.MEASURES) == expected.keys()
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, rel=1e-4)
    np.testing.assert_allclose(method(IMAGES), plain(IMAGES), atol=1e-5)


@pytest.mark.parametrize("loss", [None, keras.losses.SparseCategoricalCrossentropy(True)])
def test_a_sure_mistake_is_not_clipped(loss):
    method = Supervised(keras.Sequential([layers.Rescaling(100)]))
    method.compile("sgd", loss)
    assert method.test_on_batch(np.eye(2), np.array([1, 0])) == pytest.approx([100, 0])


@pytest.mark.parametrize(
    ("kind", "compiled", "given", "named"),
    [
        (SimCLR, {"loss": "mse"}, {}, "`loss`"),
        (SimCLR, {"metrics": ["accuracy"]}, {}, "`metrics`"),
        (SimCLR, {}, {"y": LABELS}, "`y`"),
        (SimCLR, {}, {"class_weight": {0: 1}}, "`class_weight`"),
        (SimCLR, {}, {"sample_weight": WEIGHTS}, "`sample_weight`"),
        (FixMatch, {}, {"y": LABELS}, "`pool`"),
        (FixMatch, {}, {"y": LABELS[:3], "pool": IMAGES}, "6 rows"),
        (FixMatch, {}, {**FITTED_TO[FixMatch], "shuffle": False}, "always shuffles"),
    ],
)
def test_what_has_no_meaning_is_refused(kind, compiled, given, named):
    method = MAKERS[kind]()
    with pytest.raises(ValueError, match=named):
        method.compile("sgd", **compiled)
        method.fit(IMAGES, **given, verbose=0)
