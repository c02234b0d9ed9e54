"""Exported models, laid out as TF Serving expects: NAME/VERSION/."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("shipped")


def versions(model: Path) -> dict[int, Path]:
    """A model's version folders, oldest first."""
    named = (path for path in model.glob("[0-9]*") if path.name.isdecimal() and path.is_dir())
    return dict(sorted((int(path.name), path) for path in named))


def model_folder(name: Path) -> Path:
    """The folder that MODEL means: itself, its newest version, or that of a model that ships."""
    if not name.exists() and name.name == str(name) and (SHIPPED / name).is_dir():
        name = SHIPPED / name
    return next(reversed(versions(name).values()), name)
