"""Arguments and options that several commands share. Each arrives under the name of its Python keyword."""

import re
from collections.abc import Callable
from typing import Any

import click

from fastscore.calls.keywords import Keyword, declared

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# A name runs to the next comma, unless it is in quotes.
_NAME = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]*[^,\s]))\s*(?:,|$)""")


def _split_names(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> list[str] | None:
    return ["".join(groups) for value in values for groups in _NAME.findall(value)] or None


def _split_pairs(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> list[Any] | None:
    """Names as above, where `ours=theirs` without quotes is a dict."""
    found = (groups for value in values for groups in _NAME.findall(value))
    return [
        dict([re.split(r"\s*=\s*", bare, maxsplit=1)]) if "=" in bare else one + two + bare
        for one, two, bare in found
    ] or None


def shared_options(group: Any) -> Decorator:
    """`--observed`, and a flag for each keyword of one of the groups in `calls.keywords`."""
    observed = click.option("--observed", required=True, metavar="COLUMN", help="The column of outcomes.")
    return together(observed, *(_flag(name, keyword) for name, keyword in declared(group).items()))


def _flag(name: str, keyword: Keyword) -> Decorator:
    forms: dict[str, dict[str, Any]] = {
        "text": {"default": keyword.default},
        "names": {"multiple": True, "callback": _split_names},
        "pairs": {"multiple": True, "callback": _split_pairs},
        "repeated": {"multiple": True},
        "integer": {"type": int, "default": keyword.default},
        "choice": {"type": click.Choice(keyword.choices), "default": keyword.default},
    }
    return click.option(
        f"--{name.replace('_', '-')}",
        metavar=keyword.metavar,
        help=keyword.meaning + (" Repeatable." if keyword.form == "repeated" else ""),
        show_default=True,
        **forms[keyword.form],
    )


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


data_argument = click.argument("data", nargs=-1, required=True)

forecast_option = click.option(
    "--forecast",
    required=True,
    callback=_parse_forecast,
    metavar="FORECAST",
    help="Such as 'Normal(loc=mu, scale=sd)', where mu and sd are columns.",
)

repeats_option = click.option(
    "--repeats", default=1, metavar="N", help="Draw a randomized PIT N times, and show the p-values' range."
)

format_option = click.option(
    "--format",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="How to print.",
)
