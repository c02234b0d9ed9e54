"""A SimCLR step of the recipe `celestial`, beside lightly's with the same network and views.

    python benchmarks/simclr.py

A step has 256 images of 64 pixels, already in memory, and includes making two views of each.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from timing import hardware, if_bfloat16, race, show

from rgkeras.data.preparation import RGB
from rgkeras.recipes.celestial.recipe import Celestial

RECIPE = Celestial()
SHAPE = RECIPE.pretrain_batch_size, RECIPE.size, RECIPE.size, 3
IMAGES = np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8)


def lightly_step(bfloat16: bool) -> Callable[[], object]:
    import os

    os.environ["LIGHTLY_DID_VERSION_CHECK"] = "True"  # Or it asks its makers' server on import.
    import torch
    from lightly.loss import NTXentLoss
    from lightly.models.modules import SimCLRProjectionHead
    from lightly.transforms.multi_view_transform import MultiViewTransform
    from PIL import Image
    from torch import nn
    from torchvision import transforms

    view = transforms.Compose(
        [
            transforms.RandomRotation(180, transforms.InterpolationMode.BILINEAR),
            transforms.ColorJitter(RECIPE.jitter, RECIPE.jitter),
            transforms.ToTensor(),
        ]
    )
    views, pictures = MultiViewTransform([view, view]), list(map(Image.fromarray, IMAGES))
    blocks = [
        nn.Sequential(nn.Conv2d(a, b, 3, 2, 1, bias=False), nn.BatchNorm2d(b), nn.ReLU())
        for a, b in ((3, 32), (32, 64), (64, 128), (128, 256))
    ]
    head = SimCLRProjectionHead(256, 256, 128, batch_norm=False)
    model = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
    loss_of, optimizer = NTXentLoss(0.2), torch.optim.AdamW(model.parameters())

    def step() -> float:
        halves = map(torch.stack, zip(*map(views, pictures), strict=True))
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            loss = loss_of(*map(model, halves))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def our_step(precision: str) -> Callable[[], object]:
    from rgkeras.inference.run_folder import RunFolder
    from rgkeras.methods import SimCLR
    from rgkeras.methods.batches import batches
    from rgkeras.recipes.celestial.trainer import CelestialTrainer
    from rgkeras.training.simclr_trainer import one_cycle

    recipe = RECIPE.with_settings({"precision": precision})
    trainer = CelestialTrainer(recipe, recipe.adapt(RGB), RunFolder(Path()), 0)
    with trainer.seeded():
        method = SimCLR(trainer.encoder, trainer.contrastive_view())
        method(IMAGES[:1])
        method.compile(one_cycle(1e-3, 1000, 0.05), jit_compile=False)
    stream = iter(batches((IMAGES,), len(IMAGES), 0))
    method.make_train_function()
    return lambda: float(method.train_function(stream)["loss"])


if __name__ == "__main__":
    contenders = {"lightly": partial(lightly_step, False), "rgkeras": partial(our_step, "auto")}
    contenders |= if_bfloat16(
        {
            "lightly, bfloat16": partial(lightly_step, True),
            "rgkeras, `precision=float32`": partial(our_step, "float32"),
        }
    )
    show(f"SimCLR step, {hardware()}", race(contenders, calls=2))
