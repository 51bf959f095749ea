"""The way from a grid to one row for each case. From there on, it is a table like any other."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.origin import Origin
from fastscore.columns.schemas import as_names, internal
from fastscore.errors import unknown
from fastscore.families import Forecast
from fastscore.scoring.requests import named, score_columns
from fastscore.sources.grids.opening import is_grid, open_grid
from fastscore.sources.steps import Step
from fastscore.tables.join_keys import joined_names
from fastscore.where.conditions import Condition
from fastscore.where.parsing import parse_where, written_as

if TYPE_CHECKING:
    from fastscore.sources.grids.source import GridSource


class Cases(NamedTuple):
    source: "GridSource"
    forecasts: list[Forecast]
    observed: str
    shared: Any  # the keywords, without what is done already


def open_cases(
    data: Any,
    forecasts: Sequence[Forecast],
    observed: str,
    shared: Any,
    labels: Sequence[str] = (),
    numbers: Sequence[str] = (),
) -> Cases:
    """Pick the labels that `where` keeps, and match a gridded truth. `labels` and `numbers` are also read."""
    dataset = open_grid(data)  # which first says if xarray is missing
    from fastscore.sources.grids.cases import VALUE, VARIABLE, Job, as_value, grid_of
    from fastscore.sources.grids.cuts import as_indexer
    from fastscore.sources.grids.parts import with_lists
    from fastscore.sources.grids.selection import names_in, picked
    from fastscore.sources.grids.source import GridSource
    from fastscore.sources.grids.truth import TRUTH, VALID_TIME, Matched, with_valid_time

    if shared["partitions"]:
        raise ValueError("partitions= names the folders of a table, but the data is a grid")
    on, variables = joined_names(shared["on"]), as_names(shared["variables"], "variables")
    where = parse_where(shared["where"])
    own = [name for forecast in forecasts for name in forecast.columns()]
    if variables and VALUE not in own:
        raise ValueError(
            f"variables= puts each under the name {VALUE!r}, but the forecast does not name that"
        )
    if variables and VARIABLE in names_in(dataset):
        raise ValueError(f"variables= adds the column {VARIABLE!r}, which the data has already")
    if VALID_TIME in (*on, *labels, *(where.columns if where else ())):
        dataset = with_valid_time(dataset)
    picks, where = picked(dataset, where)

    truth = open_grid(shared["truth"]) if is_grid(shared["truth"]) else None
    from_truth, truth_where, outcome = {}, None, observed
    if truth is not None:
        outcome = f"{observed} (truth)" if observed in own else observed
        if outcome in dataset.variables:
            raise ValueError(f"{outcome!r} is in the data as well as in truth=: rename or drop one of them")
        with written_as("truth_where"):
            kept, truth_where = picked(truth, parse_where(shared["truth_where"], "truth_where"))
        from_truth = {outcome: observed} | {
            _in_truth(n): n for n in (truth_where.columns if truth_where else ())
        }
        shared = shared | {"truth": None, "on": None, "truth_where": None}
    scores = shared.get("scores")
    asked = [name for name in score_columns(scores, shared.get("scaled_by")) if name != observed]
    built_in = {name: score for name, score in named(scores or ()) if isinstance(score, str)}
    job = Job(
        forecasts,
        outcome if shared["truth"] is None else None,
        numbers=[*_with_array(numbers, shared.get("weights")), *asked],
        labels=[*labels, *(where.columns if where else ()), *(on if truth is None else ())],
        thresholds=[name for name in score_columns(built_in) if name != observed],
        from_truth=from_truth,
        joined_on=[*on] if truth is None else [],
    )

    grids = []
    for variable in variables or [None]:
        ours, matched = as_value(dataset, variable, "the data") if variable else dataset, None
        if truth is not None:
            theirs = as_value(truth, variable, TRUTH) if variable and observed == VALUE else truth
            for names, holder, place in ((on, ours, "the data"), (from_truth.values(), theirs, TRUTH)):
                if strangers := [name for name in names if name not in names_in(holder)]:
                    raise unknown("variable or dimension", strangers[0], names_in(holder), place)
            matched = Matched(theirs, kept, ours, picks, on, TRUTH)
        grids.append(grid_of(ours, picks, job, matched, variable))

    kind = GridSource
    if any(grid.fields[name].stored.is_dask for grid in grids for name in grid.scored):
        from fastscore.engines.dask_grid import DaskGridSource

        kind = DaskGridSource
    shown = dataset.isel({dim: as_indexer(kept) for dim, kept in picks.items()})
    source = kind(grids, shown, variables, [outcome] * (truth is not None))
    if truth_where:
        source = _with_outcomes_kept(source, outcome, truth_where)
    wide = [with_lists(forecast, ours) for forecast in forecasts]
    return Cases(source, wide, outcome, shared | {"where": where, "variables": None})


def case_key(data: Any, forecasts: Any, observed: Any, shared: Any, labels: Sequence[Any]) -> tuple[str, ...]:
    """The `key`, and the dimensions of a grid's cases, which so needs no key. `labels` are also read."""
    key = as_names(shared["key"], "key")
    if isinstance(data, dict):
        name, data = next(iter(data.items()), (None, None))
        forecasts = forecasts.get(name) if isinstance(forecasts, Mapping) else forecasts
    listed = list(forecasts.values()) if isinstance(forecasts, Mapping) else [forecasts]
    if not (is_grid(data) and isinstance(observed, str) and all(isinstance(f, Forecast) for f in listed)):
        return key
    over = shared["over"] or ()
    dataset = open_grid(data)
    labels = [
        name for name in labels if isinstance(name, str) and name in (*dataset.dims, *dataset.variables)
    ]
    source = open_cases(dataset, listed, observed, shared, [*labels, *key, *over]).source
    return tuple(dict.fromkeys((*key, *source.key_beside(over))))


def on_one_meridian(sets: Sequence[Any]) -> list[Any]:
    """Several models' data. Grids take the first one's longitudes, so that their cases and regions agree."""
    if len(sets) < 2 or not all(map(is_grid, sets)):
        return list(sets)
    first, *others = map(open_grid, sets)
    from fastscore.sources.grids.labels import with_longitudes_of

    return [first, *(with_longitudes_of(first, other) for other in others)]


def datasets_by_model(sources: Mapping[str, "GridSource"], column: str, threads: int | None) -> Any:
    """What each source adds, along a new dimension. The models' own variables may differ, and stay out."""
    import xarray as xr

    results = [source.collect(threads).drop_vars(source.dataset.data_vars) for source in sources.values()]
    owners = zip(results, sources.values(), strict=True)
    cases = [one.drop_dims({*one.dims} - {*source.key_beside(())}) for one, source in owners]
    models = xr.Variable(column, list(sources))
    return xr.concat(cases, models, data_vars="all", coords="different", compat="equals", join="outer")


def _with_array(numbers: Sequence[str], weights: Any) -> list[str]:
    """`weights` may be more than its name: it can hold a DataArray."""
    return [weights if name == weights else name for name in numbers]


def _in_truth(name: str) -> str:
    return internal(f"truth's {name}")


def _with_outcomes_kept(source: "GridSource", outcome: str, condition: Condition) -> "GridSource":
    """An outcome that fails `truth_where` is missing."""
    tested = source.select(map(_in_truth, condition.columns))
    with written_as("truth_where"):
        condition.check(pa.schema(zip(condition.columns, tested.types, strict=True)), ())
    step = Step((outcome, *tested.names), source.select([outcome]), partial(_kept, outcome, condition))
    return source.with_step(step)


def _kept(outcome: str, condition: Condition, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
    tested = pa.record_batch({name: batch[_in_truth(name)] for name in condition.columns})
    return [pc.if_else(condition.holds(tested), batch[outcome], None)]
