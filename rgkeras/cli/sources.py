"""The command that finds radio sources."""

from pathlib import Path
from typing import Any

from rgkeras.cli import common
from rgkeras.cli.common import argument, call, flag, option
from rgkeras.cli.data_options import with_data_options


@with_data_options
def sources(
    data: list[str] = argument("DATA", "FITS mosaics or their folder, or a catalogue."),
    out: Path = option("TABLE", "A .csv, .tsv, .ecsv, .fits or .vot; or .reg, for DS9.", ...),
    components: bool = flag("--components", "A row for each component, in the input's order."),
    overwrite: bool = common.OVERWRITE,
    workers: int | None = common.WORKERS,
    scheduler: str | None = common.SCHEDULER,
    **options: Any,
) -> None:
    """Find radio sources in mosaics, or join a catalogue's components into them."""
    counts = call("sources", locals())
    print(f"Sources: {counts['sources']:,}, of which {counts['joined']:,} have several components.")
    print(f"Components: {counts['components']:,}.")
    if counts["sidelobes"]:
        print(f"Sidelobes, which are in no source: {counts['sidelobes']:,}.")
    noun = "source" if out.suffix.lower() == ".reg" else "row"
    print(f"Wrote {counts['rows']:,} {noun}{'s' * (counts['rows'] != 1)} to {out}.")
