"""From what `scores=` and `scaled_by=` ask for to the formulas and columns that it takes."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes
from fastscore.families.formulas import Formula, term
from fastscore.families.parameters import column_name
from fastscore.scoring import functions
from fastscore.scoring.own_scores import OwnScore, further_columns
from fastscore.scoring.pooled import POOLED, Pooled
from fastscore.scoring.scores import ROW_SCORES, Score, score_named, vector_score

Scores: TypeAlias = (
    str | Mapping[str, OwnScore | str] | Iterable[str | OwnScore | Mapping[str, OwnScore]] | None
)


def named(scores: Any) -> Iterable[tuple[str, Any]]:
    """Each score's name, and its function or the name of its definition."""
    if isinstance(scores, Mapping):
        yield from ((name, _definition(score)) for name, score in scores.items())
    elif isinstance(scores, str):
        yield scores, scores
    elif callable(scores):
        if not getattr(scores, "__name__", "").isidentifier():
            raise ValueError("name your own score with a dict: scores={'my_loss': function}")
        yield scores.__name__, _definition(scores)
    else:
        for score in scores:
            yield from named(score)


def _definition(score: Any) -> Any:
    """An array function such as `fs.crps` stands for its name, so that it is checked and scaled as that."""
    name = getattr(score, "__name__", None)
    is_ours = getattr(score, "__module__", None) == functions.__name__
    return name if is_ours and name in ROW_SCORES and name != "pit" else score


def score_columns(scores: Scores, scaled_by: Any = None) -> tuple[str, ...]:
    """The columns that scores read beside the forecast's and the outcome."""
    columns: list[str] = []
    for _, score in named(() if scores is None else scores):
        if callable(score):
            columns += further_columns(score).values()
        elif score not in POOLED and vector_score(score) is None:
            columns += score_named(score).columns
    if scaled_by is not None:
        if (scale := column_name(scaled_by)) is None:
            raise TypeError(f"scaled_by= takes a column name, not a {type(scaled_by).__name__}")
        columns.append(scale)
    return tuple(dict.fromkeys(columns))


class Request(NamedTuple):
    formulas: Mapping[str, Formula]  # of each score that rows have, and of the other terms of the pooled ones
    pooled: Mapping[str, Pooled]  # whose terms are named in `formulas`
    thresholds: tuple[str, ...]  # columns
    uses_scale: bool


@inline
def _divided(loss: Lanes, scaled_by: Lanes) -> Lanes:
    return loss / scaled_by


@functools.lru_cache(maxsize=256)
def request(definitions: tuple[tuple[str, str], ...], is_scaled: bool) -> Request:
    """What it takes to compute some of the package's own scores, given their names and definitions."""
    formulas: dict[str, Formula] = {}
    thresholds: list[str] = []
    divisions: list[int] = []

    def formula_of(score: Score) -> Formula:
        thresholds.extend(score.columns)
        divisions.append(score.power * is_scaled)
        formula = score.formula
        for _ in range(divisions[-1]):
            formula = term(_divided, loss=formula)
        return formula

    def term_named(part: str, power: int) -> str:
        """A term is computed and summed once, also if it is asked for by itself."""
        formula = formula_of(Score(part, power))
        name = next((name for name, known in formulas.items() if known == formula), f"{part} (pooled)")
        formulas[name] = formula
        return name

    formulas |= {name: formula_of(score_named(score)) for name, score in definitions if score not in POOLED}
    pooled = {}
    for name, score in definitions:
        if score in POOLED:
            (numerator, denominator, root), power = POOLED[score]
            pooled[name] = Pooled(
                term_named(numerator, power), denominator and term_named(denominator, power), root
            )
    return Request(formulas, pooled, tuple(dict.fromkeys(thresholds)), any(divisions))
