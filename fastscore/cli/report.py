"""`fastscore report`."""

from typing import Any

import click

from fastscore.calls.keywords import SummaryKeywords
from fastscore.cli import options
from fastscore.cli.compare import check_models, comparison_options, models_options
from fastscore.cli.progress import progress_bar


def _pairs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = {name: value for name, equals, value in (text.partition("=") for text in texts) if equals}
    if len(pairs) < len(texts):
        raise click.BadParameter("give each as NAME=VALUE, with a name of its own")
    return pairs


@click.command()
@options.data_argument
@click.option("--output", required=True, metavar="FILE", help="The .html file to write.")
@models_options
@options.shared_options(SummaryKeywords)
@options.time_options(required=False)
@click.option("--title", help="The page's heading.")
@click.option(
    "--metadata",
    multiple=True,
    callback=_pairs,
    metavar="NAME=VALUE",
    help="A line for the reader, such as 'vintage=2024-03'. Repeatable.",
)
@options.repeats_option
@comparison_options
def report(**keywords: Any) -> None:
    """Write one web page with the answer, plots and tables.

    DATA is paths, globs or URIs of Parquet, Arrow, CSV, Zarr or NetCDF. Without --time and --horizon
    the page describes the scores, and tests nothing but the models across a --unit.
    """
    from fastscore import reports
    from fastscore.system.locations import without_secrets

    given = {name: value for name, value in keywords.items() if value is not None}
    check_models(given, fewest=1)
    with progress_bar():
        result = reports.report(**given)
    click.echo(f"{result}\n\nWrote {click.format_filename(without_secrets(given['output']))}")
