"""`compare`."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from fastscore.calls.comparison.clashes import without_clashes
from fastscore.calls.comparison.contest import Settings
from fastscore.calls.comparison.model_scorer import ModelScorer, is_scored
from fastscore.calls.comparison.result import Comparison, check_columns
from fastscore.calls.comparison.scores import asked_losses, default_losses, log_scores
from fastscore.calls.comparison.side_by_side import side_by_side_cells
from fastscore.calls.comparison.stacked import stacked_cells
from fastscore.calls.evaluation import check_arguments, plan_for
from fastscore.calls.inputs import prepare
from fastscore.calls.keywords import GroupingKeywords, with_shared_keywords
from fastscore.calls.timeline import group_columns
from fastscore.columns.keys import check_keys
from fastscore.columns.schemas import as_names
from fastscore.columns.status import SCORED
from fastscore.errors import unknown
from fastscore.families import Forecast
from fastscore.stats.comparison.means import choose_kernel
from fastscore.stats.comparison.panels import WEIGHTINGS
from fastscore.stats.inputs import check_choice, fraction, whole_number
from fastscore.summaries.summary import crossing_note


@with_shared_keywords
def compare(
    data: Any,
    forecast: Mapping[str, Forecast] | Forecast,
    observed: str,
    *,
    time: str,
    horizon: int | str,
    model: str | None = None,
    baseline: Any = None,
    weighting: str = "time",
    kernel: str | None = None,
    lags: int | None = None,
    level: float = 0.95,
    alpha: float = 0.10,
    block: int | None = None,
    reps: int = 5000,
    **shared: Unpack[GroupingKeywords],
) -> Comparison:
    """Which model is better, and is the difference real? Models meet only on the cases that they share.

    Args:
        forecast: a dict of named forecasts, for models side by side; or one forecast, with `model`.
        time: the column that orders the forecasts. The rows of one time are reduced to their mean.
        horizon: how many time steps ahead the forecasts look; or a column, which then also defines groups.
        model: the column that names each row's model. `by`, `time` and `key` then identify a case.
        baseline: the model against which skill is measured.
        weighting: "time" gives each time the same weight, and "case" each case.
        kernel, lags: the long-run variance of the pairwise tests, as in `stats.diebold_mariano`.
        level: of the intervals.
        alpha, block, reps: of the confidence set. Without a `seed` that is 0, so that runs agree.

    The other arguments are those of `score`. Each group has a comparison of its own. `scores` are losses,
    by default those that all the families have by default, without the PIT.
    """
    check_choice("weighting", weighting, WEIGHTINGS)
    settings = Settings(
        weighting=weighting,
        kernel=choose_kernel(kernel, lags),
        lags=None if lags is None else int(lags),
        level=fraction("level", level),
        alpha=fraction("alpha", alpha),
        block=None if block is None else whole_number("block", block),
        reps=whole_number("reps", reps, at_least=2),
        seed=whole_number("seed", shared["seed"] or 0, at_least=0),
    )
    by = group_columns(as_names(shared["by"], "by"), time, horizon)
    named = _named_forecasts(forecast, model, [*by, time])
    observed = check_arguments(next(iter(named.values())), observed)
    if model is None:
        _find_baseline(baseline, list(named))
    key = tuple(dict.fromkeys([*as_names(shared["key"], "key"), time]))
    stack = as_names(model, "model")
    source, forecasts, observed = prepare(
        data,
        list(named.values()),
        observed,
        shared,
        by=(*by, *stack),
        times=[time],
        key=key,
    )

    scores, threads = shared["scores"], shared["threads"]
    chosen = (
        default_losses(forecasts)
        if scores is None
        else asked_losses(plan_for(forecasts[0], observed, shared))
    )
    plans = [
        plan_for(one, observed, shared, scores=chosen, key=(*stack, *key), seed=None) for one in forecasts
    ]
    check_columns(by, time, plans[0].scores)
    check_keys(source.select([*by, *key, *stack]), [*by, *key, *stack])
    for plan in plans:
        plan.check(source.select(plan.columns))
    scorers = {name: ModelScorer(plan) for name, plan in zip(named, plans, strict=True)}
    if model is None:
        cells = side_by_side_cells(source, scorers, [*by, time], threads)
    else:
        cells = stacked_cells(source, scorers[model], model, [*by, time], threads)
    models = cells.models.to_pylist()
    if not is_scored(cells.states).any():
        raise ValueError("there is nothing to compare: no row has both a forecast and an outcome")
    if len(models) < 2:
        raise ValueError(f"a comparison needs two models, but column {model!r} names only {models[0]!r}")

    cells, notes = without_clashes(cells, plans, are_defaults=scores is None)
    densities = log_scores(plans[0]) if (cells.states == SCORED).any() else []
    densities += [name for name, score in plans[0].definitions.items() if score == "dss"]
    signed = [name for name, means in cells.means.items() if name in densities or (means < 0).any()]
    if signed and baseline is not None:
        notes.append(f"Skill, a ratio, is left out for what can be negative: {', '.join(signed)}.")
    if crossing := {name: count for name, count in zip(models, cells.crossing, strict=True) if count}:
        owners = ", ".join(f"{name}: {count:,}" for name, count in crossing.items())
        notes.append(crossing_note(sum(crossing.values()), owners))
    return Comparison(
        cells, horizon, _find_baseline(baseline, models), settings, signed_scores=signed, notes=notes
    )


def _named_forecasts(forecast: Any, model: Any, keys: Sequence[str]) -> dict[str, Forecast]:
    """The forecasts by their models' names; a stacked one goes by that of its column."""
    if not isinstance(model, str | None):
        raise TypeError(f"model= takes a column name, not a {type(model).__name__}")
    if model in keys:
        raise ValueError(f"column {model!r} names the models, so it cannot also be in by=, time= or horizon=")
    named = forecast if model is None else {model: forecast}
    if not isinstance(named, Mapping) or not all(isinstance(one, Forecast) for one in named.values()):
        raise TypeError(
            "pass a dict of named forecasts, or one forecast and the model= column that stacks them"
        )
    if model is None and (len(named) < 2 or not all(isinstance(name, str) for name in named)):
        raise ValueError(f"a comparison needs two or more forecasts, named with text, not {list(named)}")
    return dict(named)


def _find_baseline(baseline: Any, models: Sequence[Any]) -> int | None:
    """The baseline's number. It is matched as text, which is all that a command line can give."""
    names = list(map(str, models))
    if baseline is not None and str(baseline) not in names:
        raise unknown("baseline model", str(baseline), names)
    return None if baseline is None else names.index(str(baseline))
