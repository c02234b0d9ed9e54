"""Make one table or figure of the two papers."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Unpack

from rgkeras.data.held_out import without_test
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import Data, open_data
from rgkeras.data.options import DataOptions
from rgkeras.errors import InputError
from rgkeras.files import PathLike, refuse_foreign_folder
from rgkeras.recipes import named_recipe
from rgkeras.tables.columns import Table


def reproduce(
    study: str,
    out: PathLike,
    *,
    recipe: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 3,
    first_seed: int = 0,
    pool: Data | None = None,
    at: Sequence[float | str] = (),
    **options: Unpack[DataOptions],
) -> tuple[Table, Path]:
    """Write a study's .csv and .png in `out`.

    Runs are kept under `out/runs`, so the same call resumes, and other studies reuse them.

    Args:
        study: One of `rgkeras.studies.STUDIES`.
        pool: Unlabelled images, in place of the study's own. `options` say how to read them.
        at: Points of the sweep, in place of the study's own.
        recipe, settings: In place of the study's own recipe, and its fields to change.
        seeds, first_seed: How many times to repeat it, and from which seed.

    Returns:
        The table's columns, and its path.

    Example:
        >>> table, path = api.reproduce("celestial3", "studies", pool="pictures", seeds=1)
        >>> path.with_suffix(".png").exists()
        True
    """
    from rgkeras.studies import named_study
    from rgkeras.studies.bench import Bench, slug
    from rgkeras.studies.run import run_study

    chosen, folder, settings = named_study(study), Path(out), dict(sorted((settings or {}).items()))
    if pool is not None and chosen.pool is None:
        raise InputError(f"{chosen.name} has no pool to replace; leave out --pool.")
    if not 1 <= seeds <= 1000:
        raise InputError(f"--seeds must lie from 1 to 1,000; got {seeds}.")
    points = chosen.parse_points(at or chosen.points)
    method = named_recipe(recipe or next(iter(chosen.minutes))).with_settings(settings)
    refuse_foreign_folder(folder, "runs", "a folder of studies")

    variant = slug(method.name, *(f"{key}={value}" for key, value in settings.items()))
    data, runs = chosen.pool if pool is None else pool, folder / "runs" / variant

    @cache
    def open_pool() -> ImageSet:
        assert data is not None
        return without_test(open_data(data, None, **options))

    benches = [
        Bench(runs, method, settings, seed, open_pool, options.get("manual_dir"))
        for seed in range(first_seed, first_seed + seeds)
    ]
    other_pool = pool is not None and Path(open_pool().name).stem
    name = slug(chosen.name, variant, other_pool)
    runs.mkdir(parents=True, exist_ok=True)
    return run_study(chosen, benches, points, folder / name), folder / f"{name}.csv"
