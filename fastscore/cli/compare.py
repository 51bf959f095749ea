"""`fastscore compare`."""

from typing import Any

import click

from fastscore.calls.keywords import WeightingKeywords
from fastscore.cli import options
from fastscore.cli.progress import progress_bar

_TABLES = {"models": "table", "pairs": "pairs", "times": "by_time"}

models_options = options.together(
    options.forecast_option,
    click.option("--model", metavar="COLUMN", help="The column that names each row's model."),
)
comparison_options = options.together(
    click.option("--unit", metavar="COLUMN", help="In place of --time: a column of independent units."),
    click.option("--baseline", metavar="MODEL", help="The model against which skill is measured."),
    click.option(
        "--weighting", type=click.Choice(["time", "case"]), help="What counts equally; by default times."
    ),
    click.option(
        "--kernel",
        type=click.Choice(["cosine", "rectangular", "bartlett", "quadratic_spectral"]),
        help="The pairwise tests' long-run variance; by default cosine. Rectangular is the textbook's.",
    ),
    click.option("--lags", type=int, help="Lags for another kernel than cosine; alone, for Bartlett's."),
    click.option("--level", type=float, help="Of the intervals; by default 0.95."),
    click.option("--alpha", type=float, help="Of the confidence set; by default 0.10."),
    click.option("--block", type=int, help="Its bootstrap's mean block length."),
    click.option("--reps", type=int, help="Its resamples; by default 5000."),
)


@click.command()
@options.data_argument
@models_options
@options.time_options(required=False)
@options.shared_options(WeightingKeywords)
@comparison_options
@click.option("--show", type=click.Choice(list(_TABLES)), help="Print one whole table. CSV and JSON: models.")
@options.format_option
def compare(show: str | None, format: str, **keywords: Any) -> None:
    """Rank models, and test whether their differences are real.

    DATA is paths, globs or URIs of Parquet, Arrow, CSV, Zarr or NetCDF. Tests need --time and --horizon,
    or --unit.
    """
    from fastscore import calls
    from fastscore.cli.output import print_table

    given = {name: value for name, value in keywords.items() if value is not None}
    check_models(given, fewest=2)
    with progress_bar():
        result = calls.compare(**given)
    if show or format != "table":
        labels = (*result.sections[0].labels, *filter(None, [result.time]))
        print_table(getattr(result, _TABLES[show or "models"]), format, labels, result.notes)
        return
    models, pairs = result.sections
    click.echo(models.title)
    print_table(models.table, format, models.labels)
    click.echo(f"\n{pairs.title}")
    print_table(pairs.table, format, pairs.labels, ["", *result.notes])


def check_models(given: dict[str, Any], fewest: int) -> None:
    """The command needs at least `fewest` models, side by side or stacked."""
    count, is_stacked = len(named) if isinstance(named := given["forecast"], dict) else 0, "model" in given
    if not isinstance(given["data"], dict) and (count > 0 if is_stacked else max(count, 1) < fewest):
        raise click.UsageError(options.MODELS_USAGE)
