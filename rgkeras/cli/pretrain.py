from typing import Any

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


@with_data_options
def pretrain(
    data: common.DataArgument,
    out: common.RunOption,
    recipe: common.RecipeOption = None,
    settings: common.SetOption = None,
    seed: common.SeedOption = 0,
    **options: Any,
) -> None:
    """Make a featuriser without labels."""
    from rgkeras import api

    changes = common.parse_settings(settings)
    metrics = api.pretrain(
        common.one_or_many(data), out, recipe=recipe, settings=changes, seed=seed, **options
    )
    print(f"Pretrained on {metrics['pool']:,} images in {metrics['seconds']:.0f} s.")
    print(f"Next: rgkeras train DATA --from {out} --labels TABLE --out RUN")
