"""`fastscore diagnose`."""

from typing import Any

import click

from fastscore.cli import options
from fastscore.cli.progress import progress_bar


def _number_or_column(context: click.Context, option: click.Parameter, text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text


time_option = click.option(
    "--time", required=True, metavar="COLUMN", help="The column that orders the forecasts."
)
horizon_option = click.option(
    "--horizon",
    required=True,
    callback=_number_or_column,
    metavar="STEPS",
    help="How many time steps ahead the forecasts look: a number, or a column.",
)


@click.command()
@options.data_argument
@options.forecast_option
@options.input_options
@time_option
@horizon_option
@options.by_option
@options.scores_option
@click.option("--weights", metavar="COLUMN", help="Weights for the means and histograms.")
@click.option("--bins", default=10, show_default=True, help="Bins of the PIT histogram.")
@click.option(
    "--repeats", default=1, metavar="N", help="Draw a randomized PIT N times, and show the p-values' range."
)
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
    for number, (table, notes) in enumerate(diagnosis.sections()):
        click.echo(nl=number > 0)
        print_table(table, format, diagnosis.by, notes)
