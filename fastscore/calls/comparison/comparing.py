"""`compare`."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from fastscore.calls.comparison.case_means import Roles
from fastscore.calls.comparison.clashes import without_clashes
from fastscore.calls.comparison.contest import Settings
from fastscore.calls.comparison.model_scorer import ModelScorer, is_scored
from fastscore.calls.comparison.result import Comparison, Kinds, check_columns
from fastscore.calls.comparison.scores import asked_scores, default_losses, is_loss, log_scores
from fastscore.calls.comparison.side_by_side import side_by_side_cells
from fastscore.calls.comparison.stacked import stacked_cells
from fastscore.calls.evaluation import plan_for
from fastscore.calls.first_horizons import first_before_where
from fastscore.calls.gridded import case_key
from fastscore.calls.keywords import WeightingKeywords, with_shared_keywords
from fastscore.calls.models import MODEL, all_forecasts, prepare_models, with_region
from fastscore.calls.timeline import Horizon, first_horizon, group_columns
from fastscore.columns.keys import check_keys
from fastscore.columns.schemas import as_names
from fastscore.errors import unknown
from fastscore.families import Forecast
from fastscore.stats.comparison.means import INDEPENDENT, choose_kernel
from fastscore.stats.comparison.panels import WEIGHTINGS
from fastscore.stats.inputs import check_choice, fraction, whole_number
from fastscore.summaries.summary import crossing_note
from fastscore.summaries.weights import check_weights
from fastscore.tables.regions import Regions


@with_shared_keywords
def compare(
    data: Any,
    forecast: Mapping[str, Forecast] | Forecast,
    observed: str,
    *,
    time: str | None = None,
    horizon: Horizon | None = None,
    unit: str | None = None,
    model: str | None = None,
    baseline: Any = None,
    weighting: str = "time",
    kernel: str | None = None,
    lags: int | None = None,
    level: float = 0.95,
    alpha: float = 0.10,
    block: int | None = None,
    reps: int = 5000,
    **shared: Unpack[WeightingKeywords],
) -> Comparison:
    """Which model is better, and is the difference real? Models meet only on the cases that they share.

    Args:
        data: one table, or a dict of named ones, whose models are then stacked.
        forecast: a dict of named forecasts, for models side by side; or one forecast, with `model`.
        time: the column that orders the forecasts. The rows of one time are reduced to their mean.
        horizon: how far ahead the forecasts look, in time steps or as a duration; or a column of either,
            which then also defines groups.
        unit: in place of `time`, a column whose values are independent of each other, such as the series.
            Each unit is reduced to its mean. With neither there are means, skill and win rates, but no test.
        model: the column that names each row's model. `by`, `time` or `unit`, and `key` then identify a case.
        baseline: the model against which skill is measured.
        weighting: "time" gives each time or unit the same weight, and "case" each case.
        kernel, lags: the long-run variance of the pairwise tests, as in `stats.diebold_mariano`.
        level: of the intervals.
        alpha, block, reps: of the confidence set. Without a `seed` that is 0, so that runs agree.

    The other arguments are those of `evaluate`. Each group has a comparison of its own. `scores` are by
    default the losses that all the families have by default. One that is no loss, such as `coverage_90`, is
    shown but never ranked or tested.

    Examples:
        >>> import fastscore as fs, numpy as np, pyarrow as pa
        >>> table = pa.table({"day": range(200), "y": np.random.default_rng(0).normal(size=200)})
        >>> models = {"right": fs.Normal(loc=0, scale=1), "biased": fs.Normal(loc=1, scale=1)}
        >>> comparison = fs.compare(table, models, "y", time="day", horizon=1, scores="crps")
        >>> comparison.table["model"].to_pylist(), comparison.table["in_set"].to_pylist()
        (['right', 'biased'], [True, False])
    """
    check_choice("weighting", weighting, WEIGHTINGS)
    settings = Settings(
        weighting=weighting,
        kernel=_kernel(time, unit, kernel, lags, block),
        lags=None if lags is None else int(lags),
        level=fraction("level", level),
        alpha=fraction("alpha", alpha),
        block=None if block is None else whole_number("block", block),
        reps=whole_number("reps", reps, at_least=2),
        seed=whole_number("seed", shared["seed"] or 0, at_least=0),
    )
    is_apart = isinstance(data, dict)
    if is_apart and model not in (None, MODEL):
        raise ValueError("a dict of data sets names its models itself: leave out model=")
    model = MODEL if is_apart else model
    by = as_names(shared["by"], "by")
    own_key = case_key(data, forecast, observed, shared, [*by, time, unit, model, horizon])
    roles = _roles(by, time, horizon, unit, own_key, model)
    roles = roles._replace(by=with_region(roles.by, shared))
    if names := _model_names(data, forecast, model, roles.cell):
        _find_baseline(baseline, names)
    key = tuple(dict.fromkeys([*(name for name in own_key if name != model), *roles.order]))
    stack, weights = as_names(None if is_apart else model, "model"), shared["weights"]
    data, first = first_before_where(data, horizon if time else None, shared)
    inputs = prepare_models(
        data,
        forecast,
        observed,
        shared,
        by=(*roles.by, *stack),
        numbers=as_names(weights, "weights"),
        times=as_names(time, "time"),
        key=key,
    )

    scores, threads, forecasts = shared["scores"], shared["threads"], list(all_forecasts(inputs).values())
    chosen = (
        default_losses(forecasts)
        if scores is None
        else asked_scores(plan_for(forecasts[0], inputs[0].observed, shared))
    )
    sources, scorers = {}, {}
    for source, named, outcomes in inputs:
        check_keys(source.select([*roles.case, *stack]), [*roles.case, *stack])
        for name, one in named.items():
            plan = plan_for(one, outcomes, shared, scores=chosen, key=(*stack, *key), seed=None)
            check_columns(roles.by, roles.order, plan.scores)
            check_weights(plan, weights, source.select(as_names(weights, "weights")))
            plan.check(source.select(plan.columns))
            sources[name], scorers[name] = source, ModelScorer(plan, weights)
    plans, regions = [scorer.plan for scorer in scorers.values()], Regions.of(shared["regions"])
    if model is None:
        cells = side_by_side_cells(inputs[0].source, scorers, roles, regions, threads)
    else:
        cells = stacked_cells(sources, scorers, model, roles, regions, threads)
    models = cells.models.to_pylist()
    if not is_scored(cells.states).any():
        raise ValueError("there is nothing to compare: no row has both a forecast and an outcome")
    if len(models) < 2:
        raise ValueError(f"a comparison needs two models, but column {model!r} names only {models[0]!r}")

    cells, notes = without_clashes(cells, plans, are_defaults=scores is None)
    if crossing := {name: count for name, count in zip(models, cells.crossing, strict=True) if count}:
        owners = ", ".join(f"{name}: {count:,}" for name, count in crossing.items())
        notes.append(crossing_note(sum(crossing.values()), owners))
    definitions = plans[0].definitions
    return Comparison(
        cells,
        horizon if time else None,
        min(first, first_horizon(cells.keys[horizon])) if time and isinstance(horizon, str) else 1,
        _find_baseline(baseline, models),
        settings,
        Kinds(
            losses=[name for name in cells.means if is_loss(definitions[name])],
            densities=log_scores(plans[0]),
            signed=[name for name, score in definitions.items() if score == "dss"],
        ),
        notes,
    )


def _roles(by: Sequence[str], time: Any, horizon: Any, unit: Any, key: Sequence[str], model: Any) -> Roles:
    if time is not None and unit is not None:
        raise ValueError(
            "give time= to test across times, or unit= to test across independent units, not both"
        )
    if unit is None and (time is None) != (horizon is None):
        raise ValueError("time= and horizon= go together: the horizon is 1 for forecasts one time step ahead")
    if not isinstance(unit, str | None):
        raise TypeError(f"unit= takes a column name, not a {type(unit).__name__}")
    if unit is not None and unit in (*by, horizon):
        raise ValueError(f"{unit!r} is the unit, so it cannot also define groups")
    order = tuple(name for name in (time, unit) if name is not None)
    by = tuple(by) if horizon is None else group_columns(by, order[0], horizon)
    roles = Roles(by, order, tuple(name for name in dict.fromkeys(key) if name not in (*by, *order, model)))
    if model is not None and not roles.case:
        raise ValueError(
            "stacked models meet in cases: name the columns that identify one in key=, time= or unit="
        )
    return roles


def _kernel(time: Any, unit: Any, kernel: str | None, lags: int | None, block: int | None) -> str | None:
    if time is not None:
        return choose_kernel(kernel, lags)
    if (kernel, lags, block) != (None, None, None):
        raise ValueError("kernel=, lags= and block= allow for dependence in time, so they need time=")
    return None if unit is None else INDEPENDENT


def _model_names(data: Any, forecast: Any, model: Any, keys: Sequence[str]) -> list[str]:
    """The models, unless only a column can tell them."""
    if not isinstance(model, str | None):
        raise TypeError(f"model= takes a column name, not a {type(model).__name__}")
    if model in keys:
        raise ValueError(
            f"column {model!r} names the models, so it cannot also be in by=, time=, unit= or horizon="
        )
    if isinstance(data, dict):
        if len(data) < 2:
            raise ValueError(f"a comparison needs two or more data sets, not {list(data)}")
        return list(data)
    named = forecast if model is None else {model: forecast}
    if not isinstance(named, Mapping) or not all(isinstance(one, Forecast) for one in named.values()):
        raise TypeError(
            "pass a dict of named forecasts, or one forecast and the model= column that stacks them"
        )
    if model is None and (len(named) < 2 or not all(isinstance(name, str) for name in named)):
        raise ValueError(f"a comparison needs two or more forecasts, named with text, not {list(named)}")
    return list(named) if model is None else []


def _find_baseline(baseline: Any, models: Sequence[Any]) -> int | None:
    """The baseline's number. It is matched as text, which is all that a command line can give."""
    names = list(map(str, models))
    if baseline is not None and str(baseline) not in names:
        raise unknown("baseline model", str(baseline), names)
    return None if baseline is None else names.index(str(baseline))
