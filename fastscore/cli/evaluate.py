"""`fastscore evaluate`."""

from typing import TYPE_CHECKING, Any

import click

from fastscore.calls.keywords import SummaryKeywords
from fastscore.cli import options
from fastscore.cli.progress import progress_bar

if TYPE_CHECKING:
    from fastscore.summaries import Summary

_MOST_PRINTED_BINS = 20


@click.command()
@options.data_argument
@options.forecast_option
@options.shared_options(SummaryKeywords)
@click.option("--save", metavar="FILE", help="Also write the summary, for Summary.load.")
@options.format_option
def evaluate(format: str, save: str | None, **keywords: Any) -> None:
    """Print mean scores and PIT histograms, by group.

    DATA is paths, globs or URIs of Parquet, Arrow, CSV, Zarr or NetCDF.
    """
    from fastscore import calls
    from fastscore.cli.output import print_table

    with progress_bar():
        summary = calls.evaluate(**keywords)
    print_table(summary.brief if format == "table" else summary.table, format, summary.by, summary.notes)
    if format == "table" and "pit" in summary.scores and keywords["bins"] <= _MOST_PRINTED_BINS:
        _print_histograms(summary, keywords["bins"])
    if save:
        summary.save(save)


def _print_histograms(summary: "Summary", bins: int) -> None:
    from fastscore.cli.output import print_columns
    from fastscore.summaries.display import ShownColumn, shown_columns

    histograms = summary.table["pit_histogram"].to_pylist()
    columns = [
        ShownColumn(
            f"{bin / bins:.2f}", [f"{shares[bin]:.1%}" if shares else "-" for shares in histograms], True
        )
        for bin in range(bins)
    ]
    click.echo("\nPIT histogram, by the lower edge of each bin. Flat is calibrated.")
    print_columns([*shown_columns(summary.table.select(summary.by), summary.by), *columns], summary.by)
