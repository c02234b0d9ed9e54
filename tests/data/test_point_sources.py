import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rgkeras.data.image_set import Prepared, with_radio_status
from rgkeras.data.point_sources import is_point_source
from rgkeras.data.preparation import FIRST
from tests.radio_sky import DOUBLE, NOISE, plainly_prepared, sky

CORE = (0, 0, 0.02)


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ([CORE], True),
        ([(5, -7, 0.02)], True),
        ([(60, 40, 0.02)], True),
        ([CORE, (70, 0, 0.2)], True),
        ([CORE, (90, 0, 0.02), (0, 90, 0.02)], True),
        ([(0, -3.5, 0.02), (0, 3.5, 0.02)], False),
        (DOUBLE, False),
        ([CORE, (0, 30, 0.005)], False),
        ([CORE, (80, 10, 0.003), (-90, -5, 0.003)], False),
    ],
)
def test_a_bare_beam_is_told_from_lobes(sources, expected):
    image = plainly_prepared(sky(sources))
    for view in (image, image[::-1], image.T):
        assert is_point_source(view, 3) is expected


def test_noise_does_not_make_a_faint_point_look_resolved():
    faint = (plainly_prepared(sky([(0, 0, 7 * NOISE)], seed=seed)) for seed in range(20))
    assert sum(is_point_source(image, 3) for image in faint) >= 18


def test_only_ok_images_change_and_a_model_may_know_point_sources():
    point, double = plainly_prepared(sky([CORE])), plainly_prepared(sky())
    pixels = np.array([point, double, 0 * point, point])[..., None]
    prepared = Prepared(pixels, np.array(["ok", "ok", "ok", "edge"]))
    knowing = replace(FIRST, knows_point_sources=True)
    assert list(with_radio_status(prepared, FIRST).status) == ["unresolved", "ok", "blank", "edge"]
    assert list(with_radio_status(prepared, knowing).status) == ["ok", "ok", "blank", "edge"]


def test_real_compact_sources_are_flagged_and_mirabests_are_not(real_data, mirabest_training):
    with zipfile.ZipFile(real_data / "first_galaxies/outside_mirabest.zip") as archive:
        names = [n for n in archive.namelist() if "Compact/" in n and n.endswith(".png")]
        compact = [np.array(Image.open(io.BytesIO(archive.read(n))).convert("L")) for n in names]
    caught = np.mean([is_point_source(image[75:225, 75:225], 3) for image in compact])
    lost = np.mean([is_point_source(image, 3) for image in mirabest_training.values()])
    print(
        f"{caught:.1%} of {len(compact)} compact, {lost:.1%} of {len(mirabest_training)} MiraBest"
    )
    assert caught >= 0.9
    assert lost < 0.025
