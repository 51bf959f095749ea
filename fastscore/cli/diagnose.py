"""`fastscore diagnose`."""

from typing import Any

import click

from fastscore.calls.keywords import SummaryKeywords
from fastscore.cli import options
from fastscore.cli.progress import progress_bar


@click.command()
@options.data_argument
@options.forecast_option
@options.shared_options(SummaryKeywords)
@options.time_options(required=True)
@options.repeats_option
@click.option("--tests", is_flag=True, help="Print a row for each test, not for each group.")
@options.format_option
def diagnose(format: str, tests: bool, **keywords: Any) -> None:
    """Test calibration by group, and say what looks wrong.

    DATA is paths, globs or URIs of Parquet, Arrow, CSV, Zarr or NetCDF.
    """
    from fastscore import calls
    from fastscore.cli.output import print_table

    with progress_bar():
        diagnosis = calls.diagnose(**keywords)
    if tests or format != "table":
        print_table(diagnosis.tests if tests else diagnosis.table, format, diagnosis.by, diagnosis.notes)
        return
    for number, (table, notes) in enumerate(diagnosis.sections):
        click.echo(nl=number > 0)
        print_table(table, format, diagnosis.by, notes)
