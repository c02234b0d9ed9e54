from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.cli import common
from rgkeras.cli.data_options import with_data_options


@with_data_options
def search(
    index: Annotated[Path, typer.Argument(metavar="INDEX", help="The output of `index`.")],
    data: Annotated[
        list[str], typer.Argument(metavar="DATA", help="The queries: images, or ids of the index.")
    ],
    k: Annotated[int, typer.Option("-k", help="Results a query.")] = 10,
    out: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="query, rank, id and score. Else, print.")
    ] = None,
    unlike: Annotated[
        list[str] | None,
        typer.Option(
            "--not", metavar="DATA", help="An image or id that is not wanted. Repeatable."
        ),
    ] = None,
    together: Annotated[
        bool, typer.Option("--together", help="The queries are all examples of one thing.")
    ] = False,
    plain: Annotated[bool, typer.Option("--plain", help="Order by the cosine alone.")] = False,
    sheet: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Draw the results in this HTML file.")
    ] = None,
    overwrite: common.OverwriteOption = False,
    **options: Any,
) -> None:
    """Find the images most like some examples."""
    from rgkeras import api

    table = api.search(
        index,
        common.one_or_many(data),
        k,
        out,
        unlike=unlike or None,
        together=together,
        plain=plain,
        sheet=sheet,
        overwrite=overwrite,
        **options,
    )
    if out is not None:
        print(f"Wrote {len(table['id']):,} rows to {out}.")
        return
    for query, rank, name, score in zip(*table.values(), strict=True):
        print(query, rank, name, f"{score:.3f}", sep="\t")
