"""`fastscore diagnose`."""

from typing import Any

import click

from fastscore.cli import options
from fastscore.cli.progress import progress_bar


@click.command()
@options.data_argument
@options.forecast_option
@options.input_options
@options.time_options(required=True)
@options.by_option
@options.scores_option
@options.calibration_options
@click.option("--tests", is_flag=True, help="Print a row for each test, not for each group.")
@options.format_option
def diagnose(format: str, tests: bool, **keywords: Any) -> None:
    """Test calibration by group, and say what looks wrong.

    DATA is one or more files, folders or globs of Parquet, Arrow IPC or CSV.
    """
    from fastscore import front
    from fastscore.cli.output import print_table

    with progress_bar():
        diagnosis = front.diagnose(**keywords)
    if tests or format != "table":
        print_table(diagnosis.tests if tests else diagnosis.table, format, diagnosis.by, diagnosis.notes)
        return
    for number, (table, notes) in enumerate(diagnosis.sections):
        click.echo(nl=number > 0)
        print_table(table, format, diagnosis.by, notes)
