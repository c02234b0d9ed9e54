"""Commands for finding and labelling images."""

from pathlib import Path
from typing import Any

from rgkeras.cli import common
from rgkeras.cli.common import argument, call, flag, option
from rgkeras.cli.data_options import with_data_options
from rgkeras.console import counted


@with_data_options
def suggest(
    model: Path = common.MODEL,
    data: list[str] = common.DATA,
    n: int = option("N", "How many images to pick.", 50, "-n"),
    out: Path | None = option("TABLE", "A table or .gpkg of id and a blank label. Else, print."),
    labels: list[Path] | None = option("TABLE", "The id,label of those already done. Repeatable."),
    oddest: bool = flag("--oddest", "Pick those least like the others, spread over kinds."),
    random: bool = flag("--random", "Draw a fair sample, which tells shares and accuracy."),
    seed: int = common.SEED,
    overwrite: bool = common.OVERWRITE,
    **options: Any,
) -> None:
    """Pick the images most worth labelling next."""
    ids = call("suggest", locals())
    if out is None:
        print("\n".join(ids))
    else:
        print(
            f"Wrote {len(ids):,} ids to {out}. Fill in its labels, and give it to train --labels."
        )


@with_data_options
def index(
    model: Path = common.MODEL,
    data: list[str] = common.DATA,
    out: Path = option("INDEX", "The folder to make, or to add to.", ...),
    workers: int | None = common.WORKERS,
    scheduler: str | None = common.SCHEDULER,
    **options: Any,
) -> None:
    """Embed an archive for search. Give it again to resume, or to add new images."""
    counts = call("index", locals())
    print(f"{out} holds {counts.pop('total'):,} images. Of DATA's: {counted(counts)}.")


@with_data_options
def search(
    index: Path = argument("INDEX", "The output of `index`."),
    data: list[str] = argument("DATA", "The queries: images, or ids of the index."),
    k: int = option("K", "Results a query.", 10, "-k"),
    out: Path | None = option(
        "TABLE", "A table or .gpkg of query, rank, id and score. Else, print."
    ),
    unlike: list[str] | None = option("DATA", "An unwanted image or id. Repeatable.", name="--not"),
    together: bool = flag("--together", "The queries are all examples of one thing."),
    plain: bool = flag("--plain", "Order by the cosine alone."),
    sheet: Path | None = option("PAGE", "Draw the results in this HTML file."),
    overwrite: bool = common.OVERWRITE,
    **options: Any,
) -> None:
    """Find the images most like some examples."""
    table = call("search", locals())
    if out is not None:
        print(f"Wrote {len(table['id']):,} rows to {out}.")
        return
    for query, rank, name, score in zip(*table.values(), strict=True):
        print(query, rank, name, f"{score:.3f}", sep="\t")


@with_data_options
def label(
    data: list[str] = common.DATA,
    out: Path = option("DIR", "Where the index and labels are kept.", ...),
    port: int = option("P", "0 takes any free port.", 8765),
    model: Path | None = option(
        "MODEL", "By default mirabest for radio, or one pretrained on DATA."
    ),
    recipe: str | None = option("NAME", "To pretrain by. earth-map labels pixels, not tiles."),
    **options: Any,
) -> None:
    """Open a page for finding and labelling images."""
    call("label", locals()).wait()
