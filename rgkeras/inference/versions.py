"""Exported models, laid out as TF Serving expects: NAME/VERSION/."""

from pathlib import Path

# Beside the package, in a wheel as in the checkout.
SHIPPED = Path(__file__).parents[2] / "saved_models" / "mirabest"


def versions(model: Path) -> dict[int, Path]:
    """A model's version folders, oldest first."""
    named = (path for path in model.glob("[0-9]*") if path.name.isdecimal() and path.is_dir())
    return dict(sorted((int(path.name), path) for path in named))


def model_folder(name: Path) -> Path:
    """The folder that MODEL means: itself, its newest version, or that of the model that ships."""
    if name.parts[:1] == (SHIPPED.name,) and not name.exists() and (SHIPPED.parent / name).exists():
        name = SHIPPED.parent / name
    return next(reversed(versions(name).values()), name)
