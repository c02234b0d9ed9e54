"""The baseline: Slijepcevic et al.'s method as their code runs it, in PyTorch with Pillow.

Images are decoded beforehand and there is no logging or data loader, which all favours it.
"""

import random
import timeit
from collections.abc import Callable
from functools import lru_cache
from statistics import median

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageOps
from torch import nn
from torch.nn import functional
from torchvision import transforms

Work = Callable[[], object]

_offsets = torch.arange(150) - 74.5
DISC = torch.hypot(_offsets[:, None], _offsets) <= 52.68
MEAN, DEVIATION = 0.003, 0.035


def network() -> nn.Module:
    def block(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, size, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU()]

    dense = [part for _ in range(3) for part in (nn.Linear(256, 256), nn.ReLU(), nn.Dropout())]
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 11, 1, 1), nn.ReLU(), nn.MaxPool2d(2, 2)),
        *(*block(6, 16, 5, 2), nn.MaxPool2d(3, 2)),
        *(*block(16, 24, 3), *block(24, 24, 3), *block(24, 16, 3), nn.MaxPool2d(5, 4)),
        *(nn.Flatten(), *dense, nn.Linear(256, 2)),
    )


def _affine(image: Image.Image, *matrix: float) -> Image.Image:
    return image.transform(image.size, Image.Transform.AFFINE, matrix)


def _solarize_add(image: Image.Image, s: float) -> Image.Image:
    added = np.clip(np.asarray(image, int) + int(110 * s), 0, 255).astype("uint8")
    return ImageOps.solarize(Image.fromarray(added), 128)


OPERATIONS: list[Callable[[Image.Image, float], Image.Image]] = [
    lambda image, s: ImageOps.autocontrast(image),
    lambda image, s: ImageEnhance.Brightness(image).enhance(0.05 + 0.9 * abs(s)),
    lambda image, s: ImageEnhance.Contrast(image).enhance(0.05 + 0.9 * abs(s)),
    lambda image, s: image,
    lambda image, s: ImageEnhance.Sharpness(image).enhance(0.05 + 0.9 * abs(s)),
    lambda image, s: ImageOps.equalize(image),
    lambda image, s: ImageOps.posterize(image, 4 + int(4 * abs(s))),
    lambda image, s: _affine(image, 1, 0.3 * s, 0, 0, 1, 0),
    lambda image, s: _affine(image, 1, 0, 0, 0.3 * s, 1, 0),
    lambda image, s: ImageOps.solarize(image, 256 - int(256 * abs(s))),
    _solarize_add,
    lambda image, s: _affine(image, 1, 0, int(45 * s), 0, 1, 0),
    lambda image, s: _affine(image, 1, 0, 0, 0, 1, int(45 * s)),
]


def _rand_augment(image: Image.Image) -> Image.Image:
    for operation in random.choices(OPERATIONS, k=2):
        image = operation(image, random.choice((-1, 1)) * random.randint(1, 9) / 10)
    return image


_TURN = [transforms.RandomHorizontalFlip(), transforms.RandomRotation(180)]
_MASK = [transforms.ToTensor(), DISC.mul]
_HARSH = [transforms.ToPILImage(), _rand_augment, transforms.ToTensor()]
_SCALE = transforms.Normalize(MEAN, DEVIATION)
PLAIN = transforms.Compose([*_MASK, _SCALE])
WEAK = transforms.Compose([*_TURN, *_MASK, _SCALE])
STRONG = transforms.Compose([*_TURN, *_MASK, *_HARSH, _SCALE])


def views(images: np.ndarray, view: transforms.Compose) -> torch.Tensor:
    return torch.stack([view(Image.fromarray(image[..., 0])) for image in images])


def training(
    images: np.ndarray,
    labels: np.ndarray,
    pool: np.ndarray | None,
    device: str = "cpu",
    views_are_ready: bool = False,
) -> Work:
    """With `views_are_ready` they are made once, as if a data loader always kept up."""
    model, truth = network().to(device), torch.from_numpy(labels).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 5e-4)

    @lru_cache(maxsize=3 if views_are_ready else 0)
    def batch(is_pool: bool, view: transforms.Compose) -> torch.Tensor:
        return views(pool if is_pool else images, view).to(device)

    def step() -> float:
        loss = functional.cross_entropy(model(batch(False, WEAK)), truth)
        if pool is not None:
            with torch.no_grad():
                confidence, targets = model(batch(True, WEAK)).softmax(1).max(1)
            losses = functional.cross_entropy(model(batch(True, STRONG)), targets, reduction="none")
            loss = loss + (losses * (confidence >= 0.95)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def augmentation_share(images: np.ndarray, pool: np.ndarray) -> float:
    def augment() -> object:
        return views(images, WEAK), views(pool, WEAK), views(pool, STRONG)

    step = training(images, np.arange(len(images)) % 2, pool)
    part, whole = (median(timeit.repeat(work, number=1)) for work in (augment, step))
    return part / whole


def inference(images: np.ndarray) -> Work:
    model = network().eval()
    return torch.inference_mode()(lambda: model(views(images, PLAIN)).softmax(1))
