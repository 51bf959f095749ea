"""`fastscore score`."""

import logging
from typing import Any

import click

from fastscore.calls.keywords import ScoringKeywords
from fastscore.cli import options
from fastscore.cli.progress import progress_bar


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


@click.command()
@options.data_argument
@click.argument("output")
@options.forecast_option
@options.shared_options(ScoringKeywords)
@click.option("--overwrite", is_flag=True, help="Replace or remove scores that would otherwise stop the run.")
@click.option("--keep-orphans", is_flag=True, help="Keep the scores of input files that have gone.")
def score(**keywords: Any) -> None:
    """Write every row with its scores, as Parquet.

    DATA is paths, globs or URIs of Parquet, Arrow, CSV, Zarr or NetCDF. The folder OUTPUT gets the
    same partitions. Run the command again to resume: it redoes only what is missing or out of date.
    """
    from fastscore import calls

    if isinstance(keywords["forecast"], dict) and not isinstance(keywords["data"], dict):
        raise click.UsageError("give one --forecast without a name, or --data NAME=PATH for each name")

    logger, handler = logging.getLogger("fastscore"), _Echo()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with progress_bar():
            calls.score(**keywords)
    finally:
        logger.removeHandler(handler)
