"""Arguments and options that several commands share. Each arrives under the name of its Python keyword."""

import re
from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# A name runs to the next comma, unless it is in quotes.
_NAME = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]*[^,\s]))\s*(?:,|$)""")


def _split_names(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> list[str] | None:
    return ["".join(groups) for value in values for groups in _NAME.findall(value)] or None


def names_option(flag: str, help: str, metavar: str = "COLUMNS") -> Decorator:
    """An option that takes names, separated by commas or by repeating it. Gives a list, or None."""
    return click.option(flag, multiple=True, callback=_split_names, metavar=metavar, help=help)


def _parse_forecast(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    from fastscore.cli.notation import parse_forecast

    return None if text is None else parse_forecast(text)


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _number_or_column(context: click.Context, option: click.Parameter, text: str | None) -> int | str | None:
    try:
        return text and int(text)
    except ValueError:
        return text


def time_options(required: bool) -> Decorator:
    return together(
        click.option(
            "--time", required=required, metavar="COLUMN", help="The column that orders the forecasts."
        ),
        click.option(
            "--horizon",
            required=required,
            callback=_number_or_column,
            metavar="STEPS",
            help="How many time steps ahead the forecasts look: a number, or a column.",
        ),
    )


data_argument = click.argument("data", nargs=-1, required=True, type=click.Path())

forecast_option = click.option(
    "--forecast",
    required=True,
    callback=_parse_forecast,
    metavar="FORECAST",
    help="Such as 'Normal(loc=mu, scale=sd)', where mu and sd are columns.",
)

scores_option = names_option(
    "--scores", "Such as crps,pit,coverage_90. The default depends on the family.", "NAMES"
)

by_option = names_option("--by", "Columns that define the groups, such as model,horizon.")

input_options = together(
    click.option("--observed", required=True, metavar="COLUMN", help="The column of outcomes."),
    names_option("--key", "Columns that identify a forecast, for long tables and seeded draws."),
    click.option("--seed", type=int, help="Makes random draws repeatable."),
    click.option(
        "--on-invalid",
        type=click.Choice(["raise", "null"]),
        default="raise",
        show_default=True,
        help="Stop at a parameter outside its domain, or leave its row unscored.",
    ),
    click.option("--truth", type=click.Path(), help="A second table that holds the outcomes."),
    names_option("--on", "Columns on which --truth is joined."),
    click.option(
        "--where", multiple=True, metavar="CONDITION", help="Keep only rows like 'horizon<=2'. Repeatable."
    ),
    click.option(
        "--missing", multiple=True, metavar="VALUE", help="A missing value, such as -9999. Repeatable."
    ),
    click.option(
        "--threads",
        type=click.IntRange(min=1),
        metavar="N",
        help="By default one for each core; to summarize files, only as many as fit in 500 MB.",
    ),
)

summary_options = together(
    click.option("--weights", metavar="COLUMN", help="Weights for the means, spreads and histograms."),
    click.option("--bins", default=10, show_default=True, help="Bins of the PIT histogram."),
)

calibration_options = together(
    summary_options,
    click.option(
        "--repeats",
        default=1,
        metavar="N",
        help="Draw a randomized PIT N times, and show the p-values' range.",
    ),
)

format_option = click.option(
    "--format",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="How to print.",
)
