"""Arguments and options that several commands share. Each arrives under the name of its Python keyword."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from fastscore.calls.keywords import Keyword, declared

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# A name runs to the next comma, unless it is in quotes.
_NAME = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]*[^,\s]))\s*(?:,|$)""")
_NAMED = re.compile(r"([^=(]+)=(.*)", re.DOTALL)
_DATA_SETS = "fastscore.data_sets"

MODELS_USAGE = (
    "give --forecast NAME=FORECAST for each of two or more models, with different names, "
    "or one --forecast without a name and --model COLUMN"
)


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


def _split_named(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str | None] | None:
    parts = (value.partition("=") for value in values)
    named = {name.strip(): text if equals else None for name, equals, text in parts}
    if len(named) < len(values) or not all(name and not set(name) & set("<>!") for name in named):
        raise click.BadParameter(f"give each as {option.metavar}, with a name of its own")
    return named or None


def _outcomes(context: click.Context, option: click.Parameter, text: str) -> str:
    if not (call := re.fullmatch(r"(?:fs\.)?one_hot\((.*)\)", text)):
        return text
    from fastscore.tables.one_hot import one_hot

    return one_hot(*_split_names(context, option, (call[1],)) or [""])


def shared_options(group: Any) -> Decorator:
    """`--observed`, and a flag for each keyword of one of the groups in `calls.keywords`."""
    observed = click.option(
        "--observed",
        required=True,
        metavar="COLUMN",
        callback=_outcomes,
        help="The column of outcomes, or one_hot(COLUMNS) for a 0 or 1 for each category.",
    )
    return together(observed, *(_flag(name, keyword) for name, keyword in declared(group).items()))


def _flag(name: str, keyword: Keyword) -> Decorator:
    forms: dict[str, dict[str, Any]] = {
        "text": {"default": keyword.default},
        "names": {"multiple": True, "callback": _split_names},
        "pairs": {"multiple": True, "callback": _split_pairs},
        "named": {"multiple": True, "callback": _split_named},
        "number": {"type": float},
        "repeated": {"multiple": True},
        "integer": {"type": int, "default": keyword.default},
        "choice": {"type": click.Choice(keyword.choices), "default": keyword.default},
    }
    return click.option(
        f"--{name.replace('_', '-')}",
        metavar=keyword.metavar,
        help=keyword.meaning + (" Repeatable." if keyword.form in ("repeated", "named") else ""),
        show_default=True,
        **forms[keyword.form],
    )


def _parse_forecast(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    """One forecast, or a dict of named ones. Where no models are compared, the last unnamed one counts."""
    from fastscore.cli.notation import parse_forecast

    named = {match[1].strip(): match[2] for text in texts if (match := _NAMED.fullmatch(text))}
    if not named and (len(texts) == 1 or context.command.name not in ("compare", "report")):
        return parse_forecast(texts[-1])
    if len(named) < len(texts):
        raise click.UsageError(MODELS_USAGE)
    return {name: parse_forecast(text) for name, text in named.items()}


def _note_data_sets(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> None:
    sets: dict[str, list[str]] = {}
    for name, equals, path in (value.partition("=") for value in values):
        if not (name and equals):
            raise click.BadParameter("give each as NAME=PATH")
        sets.setdefault(name, []).append(path)
    context.meta[_DATA_SETS] = sets


def _data(context: click.Context, argument: click.Parameter, paths: tuple[str, ...]) -> Any:
    if paths and context.meta[_DATA_SETS]:
        raise click.UsageError("give DATA or --data NAME=PATH, not both")
    if not (paths or context.meta[_DATA_SETS]):
        raise click.MissingParameter(ctx=context, param_hint="'DATA...'", param_type="argument")
    return paths or context.meta[_DATA_SETS]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _horizon(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    import pyarrow as pa

    from fastscore.where.words import comparing

    with suppress(ValueError):
        return text and int(text)
    with suppress(ValueError):  # a duration is written as in --where
        return comparing("horizon", pa.duration("ns"), (text,), False, True)[1].to_numpy()[0]
    return text


def time_options(required: bool) -> Decorator:
    return together(
        click.option(
            "--time", required=required, metavar="COLUMN", help="The column that orders the forecasts."
        ),
        click.option(
            "--horizon",
            required=required,
            callback=_horizon,
            metavar="AHEAD",
            help="How far ahead the forecasts look: in time steps, as a duration such as 72h, or a column.",
        ),
    )


data_argument = together(
    click.argument("data", nargs=-1, callback=_data),
    click.option(
        "--data",
        "data_sets",
        multiple=True,
        is_eager=True,
        expose_value=False,
        callback=_note_data_sets,
        metavar="NAME=PATH",
        help="In place of DATA: each model's own data. Repeatable.",
    ),
)

forecast_option = click.option(
    "--forecast",
    required=True,
    multiple=True,
    callback=_parse_forecast,
    metavar="[NAME=]FORECAST",
    help="Such as 'Normal(loc=mu, scale=sd)', where mu and sd are columns. With names, once for each model.",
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
