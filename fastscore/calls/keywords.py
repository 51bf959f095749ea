"""The keywords that the calls share, declared once for Python, its editors and the command line.

This module imports no library, so that `fastscore --help` stays instant.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict, TypeVar, cast, get_args

Call = TypeVar("Call", bound=Callable[..., Any])
Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Keyword:
    """`meaning` goes into docstrings and `--help`. `form` says how its flag is read."""

    meaning: str
    metavar: str | None = None
    form: Literal["text", "names", "pairs", "named", "repeated", "integer", "number", "choice"] = "text"
    default: Any = None
    choices: tuple[str, ...] = ()


class ReadingKeywords(TypedDict, total=False):
    """How a table becomes one row for each forecast and its outcome."""

    key: Annotated[
        Names,
        Keyword("Columns that identify a forecast, for long tables and seeded draws.", "COLUMNS", "names"),
    ]
    truth: Annotated[Any, Keyword("A second table that holds the outcomes.", "PATH")]
    on: Annotated[
        Any,
        Keyword(
            "Columns on which the truth is joined, with the truth's name if it differs.",
            "COLUMN[=NAME],...",
            "pairs",
        ),
    ]
    where: Annotated[Any, Keyword("Keep only rows like 'horizon<=2'.", "CONDITION", "repeated")]
    truth_where: Annotated[Any, Keyword("Keep only such rows of the truth.", "CONDITION", "repeated")]
    variables: Annotated[
        Names,
        Keyword("Of a grid: each in turn is 'value'. Adds the group column 'variable'.", "NAMES", "names"),
    ]
    partitions: Annotated[
        Names, Keyword("Names for the levels of plain folders, outermost first.", "COLUMNS", "names")
    ]
    missing: Annotated[
        Any, Keyword("Values that stand for a missing number, such as -9999.", "VALUE", "repeated", ())
    ]
    sum_tolerance: Annotated[
        float | None,
        Keyword("Normalise probabilities whose sum is off by up to this, such as 0.05.", "SHARE", "number"),
    ]
    on_invalid: Annotated[
        str,
        Keyword(
            "Stop at a parameter outside its domain ('raise'), or leave its row unscored ('null').",
            form="choice",
            default="raise",
            choices=("raise", "null"),
        ),
    ]
    threads: Annotated[
        int | None,
        Keyword("By default one for each core, and one for each Spark or Dask task.", "N", "integer"),
    ]


class ScoringKeywords(ReadingKeywords, total=False):
    """What is computed for each row."""

    scores: Annotated[
        Any,
        Keyword("Such as crps, pit and coverage_90. The default depends on the family.", "NAMES", "names"),
    ]
    over: Annotated[
        Names,
        Keyword("Columns that run along a vector, for the energy and variogram scores.", "COLUMNS", "names"),
    ]
    seed: Annotated[int | None, Keyword("Makes random draws repeatable.", "N", "integer")]
    scaled_by: Annotated[
        str | None, Keyword("Divide each loss in the outcome's units by this, before any mean.", "COLUMN")
    ]
    transform: Annotated[
        str | None,
        Keyword(
            "Score an ensemble or quantiles, and the outcome, on this scale.",
            form="choice",
            choices=("log1p", "log", "sqrt"),
        ),
    ]


class GroupingKeywords(ScoringKeywords, total=False):
    """How rows are put into groups."""

    by: Annotated[Names, Keyword("Columns that define the groups.", "COLUMNS", "names")]
    regions: Annotated[
        Any,
        Keyword(
            "Named conditions, which may overlap; none is every row. Adds the group column 'region'.",
            "NAME[=CONDITION]",
            "named",
        ),
    ]


class WeightingKeywords(GroupingKeywords, total=False):
    """How much each row counts."""

    weights: Annotated[
        Any,
        Keyword("Weights for the means, spreads and histograms: a column, or cell_area(latitude).", "COLUMN"),
    ]


class SummaryKeywords(WeightingKeywords, total=False):
    """What a summary of each group holds."""

    bins: Annotated[int, Keyword("How many equal bins the PIT histogram has.", "N", "integer", 10)]


def declared(group: Any) -> dict[str, Keyword]:
    """The keywords of one of the classes above."""
    return {name: hint.__metadata__[0] for name, hint in group.__annotations__.items()}


def only(group: Any, keywords: Any) -> Any:
    """Those of `keywords` that belong to `group`, to hand on to a call that takes no others."""
    return {name: value for name, value in keywords.items() if name in declared(group)}


def _for_vectors(given: dict[str, Any]) -> dict[str, Any]:
    """With `over`, the key is that of a whole vector, and the default score is the energy score."""
    from fastscore.columns.schemas import as_names

    over, scores = as_names(given["over"], "over"), given.get("scores")
    key = tuple(name for name in as_names(given.get("key"), "key") if name not in over)
    return {"over": over, "key": key, "scores": "energy" if scores is None else scores}


def _for_grids(given: dict[str, Any], has_groups: bool) -> dict[str, Any]:
    """Weights are always the name of a column, and variables are never pooled."""
    from fastscore.columns.schemas import as_names
    from fastscore.sources.grids.weights import as_column

    changed = {"weights": as_column(given["weights"])} if "weights" in given else {}
    if has_groups and given.get("variables") is not None:
        by = as_names(given.get("by"), "by")
        changed["by"] = by if "variable" in by else ("variable", *by)
    return changed


def with_shared_keywords(call: Call) -> Call:
    """Spell out a call's `**shared: Unpack[...]` in its signature and docstring, and fill in the defaults."""
    signature = inspect.signature(call)
    *own, rest = signature.parameters.values()
    keywords = declared(get_args(rest.annotation)[0])
    defaults = {name: keyword.default for name, keyword in keywords.items()}
    known = {*(parameter.name for parameter in own), *keywords}

    @functools.wraps(call)
    def checked(*arguments: Any, **given: Any) -> Any:
        if strangers := given.keys() - known:
            raise TypeError(f"{call.__name__}() got an unexpected keyword argument {min(strangers)!r}")
        if isinstance(given.get("scores"), Iterator):  # they are read more than once
            given["scores"] = list(given["scores"])
        if given.get("over"):
            given |= _for_vectors(given)
        return call(*arguments, **defaults | given | _for_grids(given, "by" in keywords))

    added = [inspect.Parameter(name, rest.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    vars(checked)["__signature__"] = signature.replace(parameters=[*own, *added])
    listed = "".join(f"\n    {name}: {keyword.meaning}" for name, keyword in keywords.items())
    checked.__doc__ = f"{inspect.getdoc(call)}\n\nKeyword Args:{listed}"
    return cast(Call, checked)
