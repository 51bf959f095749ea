"""One call on several models: a dict of data sets, a dict of forecasts, or both with the same names."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeGuard, cast

import numpy as np
import pyarrow as pa

from fastscore.calls.gridded import case_key, datasets_by_model, on_one_meridian
from fastscore.calls.inputs import open_source, prepare
from fastscore.columns.grouping import Regroup
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import as_names, is_internal
from fastscore.families import Forecast, Quantiles
from fastscore.families.forecast import checked
from fastscore.families.parameters import column_name
from fastscore.scoring.plan import Plan
from fastscore.scoring.requests import named
from fastscore.sources.files.csv.roles import ColumnRoles
from fastscore.sources.files.listing import as_patterns
from fastscore.sources.files.reader import FileOptions
from fastscore.sources.grids.opening import is_grid, open_grid
from fastscore.sources.local import LocalSource
from fastscore.sources.source import Source, is_instance
from fastscore.summaries.scorer import Summarizer
from fastscore.tables.at_levels import at_levels
from fastscore.tables.join_keys import joined_names
from fastscore.tables.patterns import patterns_of, with_columns_listed
from fastscore.tables.probabilities import with_sums_normalized
from fastscore.tables.regions import REGION, Regions
from fastscore.tables.stacking import stack, with_name

MODEL = "model"

_WIS = ("wis", "normalized_wis")


class Input(NamedTuple):
    """A data set that is ready to be scored, and its forecasts by model. A lone forecast has no name."""

    source: Source
    forecasts: dict[Any, Forecast]
    observed: str


def has_models(data: Any, forecast: Any) -> bool:
    return isinstance(data, dict) or isinstance(forecast, Mapping)  # an xarray.Dataset is a Mapping too


def data_sets(data: Any, forecast: Any) -> list[tuple[Any, dict[Any, Forecast]]]:
    """Each data set, with the forecasts that it holds."""
    forecasts = dict(forecast) if isinstance(forecast, Mapping) else {None: forecast}
    for one in forecasts.values():
        checked(one)
    for keyword, given in (("data", data if isinstance(data, dict) else None), ("forecast", forecast)):
        if isinstance(given, Mapping) and {isinstance(name, str) for name in given} != {True}:
            raise ValueError(f"a dict as {keyword} must name its models with text, not {list(given)}")
    if not isinstance(data, dict):
        return [(data, forecasts)]
    for name, one in data.items():
        if isinstance(one, np.ndarray) or (isinstance(one, list) and as_patterns(one) is None):
            raise TypeError(
                f"cannot read a dict of columns: each key names a model's table, but {name!r} is a column; "
                "make the columns one table, as with pyarrow.table(data)"
            )
    if isinstance(forecast, Mapping) and data.keys() != forecasts.keys():
        raise ValueError(
            f"data has the models {list(data)} and forecast has {list(forecasts)}: "
            "give one forecast for all, or one for each"
        )
    return [(one, {name: forecasts.get(name, forecast)}) for name, one in data.items()]


def observed_name(observed: Any) -> str:
    if (name := column_name(observed)) is None:
        raise TypeError(f"observed= takes a column name, not a {type(observed).__name__}")
    return name


def groups_of(shared: Any, is_named: bool) -> tuple[str, ...]:
    """The `by` columns within one model."""
    return tuple(name for name in as_names(shared["by"], "by") if not (is_named and name == MODEL))


def with_region(by: Sequence[str], shared: Any) -> tuple[str, ...]:
    return tuple(by) if shared["regions"] is None or REGION in by else (*by, REGION)


def to_regions(by: Sequence[str], shared: Any) -> Regroup | None:
    """Regroups results by `by` from the patterns of their rows to the regions, if there are any."""
    regions = Regions.of(shared["regions"])
    return partial(regions.spread, by.index(REGION)) if regions else None


def prepare_models(data: Any, forecast: Any, observed: str, shared: Any, **roles: Any) -> list[Input]:
    """As `prepare`, for each data set. Beside quantiles, other forecasts become quantiles for the WIS.

    With regions, the group column REGION holds each row's pattern, which `to_regions` undoes.
    """
    sets = data_sets(data, forecast)
    observed = observed_name(observed)
    if len(sets) > 1:
        shared = shared | {"truth": repeatable(shared["truth"])}
        sets = list(zip(on_one_meridian([one for one, _ in sets]), (own for _, own in sets), strict=True))
    inputs = [_prepared(one, own, observed, shared, roles) for one, own in sets]
    forecasts = all_forecasts(inputs)
    if not meets_quantiles(list(forecasts.values()), shared.get("scores")):
        return inputs
    return [_as_quantiles(one, forecasts, shared["on_invalid"], roles.get("key", ())) for one in inputs]


def _prepared(data: Any, named: dict[Any, Forecast], observed: str, shared: Any, roles: Any) -> Input:
    regions, key, by = Regions.of(shared.get("regions")), roles.get("key", ()), roles.get("by", ())
    forecasts = list(named.values())
    if regions:
        roles = roles | {"by": [name for name in by if name != REGION], "tested": regions.columns}
        fixed = (*by, *key, *(case_key(data, named, observed, shared, by) if shared["over"] else ()))
        if shared["over"] and (moving := [name for name in regions.columns if name not in fixed]):
            raise ValueError(f"a region holds whole vectors, so its column {moving[0]!r} must be in key=")
    if any(map(patterns_of, forecasts)):
        own = [*getattr(observed, "columns", [observed])] * (shared["truth"] is None)
        others = [*own, *key, *roles.get("by", ()), *roles.get("times", ()), *roles.get("numbers", ())]
        data, columns = _column_names(data, [*others, *joined_names(shared["on"])], shared)
        forecasts = [with_columns_listed(one, columns, others) for one in forecasts]

    source, forecasts, observed = prepare(data, forecasts, observed, shared, **roles)
    if shared["sum_tolerance"] is not None:
        source = with_sums_normalized(source, forecasts, shared["sum_tolerance"])
    used = (*as_names(shared.get("by"), "by"), *(source.schema.names if roles.get("returns_rows") else ()))
    if None not in named and MODEL in used and MODEL in source.schema.names:
        raise ValueError(f"the data has a column {MODEL!r}, but that is to name the models: rename it")
    if regions:
        read = (*used, *key, *(name for one in forecasts for name in one.columns()))
        if REGION in read and REGION in source.schema.names:
            raise ValueError(f"the data has a column {REGION!r}, but that is to name the regions: rename it")
        stored = source.origin.schema if isinstance(source, LocalSource) else source.stored
        source = regions.with_iso_dates(stored).marked(source, observed)
    return Input(source, dict(zip(named, forecasts, strict=True)), observed)


def _column_names(data: Any, known: Sequence[str], shared: Any) -> tuple[Any, list[str]]:
    """The data, still unread, and its columns. A CSV file finds its header by the `known` ones."""
    if is_grid(data):
        return data, [*map(str, open_grid(data).data_vars)]
    options = FileOptions(
        ColumnRoles(numbers=tuple(known)), None, as_names(shared["partitions"], "partitions")
    )
    opened = open_source(data, options)
    return opened if _is_stream(opened) else data, opened.schema.names


def _is_stream(source: Source | None) -> TypeGuard[LocalSource]:
    return isinstance(source, LocalSource) and source.reader.is_single_use


def all_forecasts(inputs: Sequence[Input]) -> dict[Any, Forecast]:
    return {name: forecast for one in inputs for name, forecast in one.forecasts.items()}


def meets_quantiles(forecasts: Sequence[Forecast], scores: Any) -> bool:
    """Whether quantiles and other forecasts are to be judged by the WIS."""
    is_mixed = len({isinstance(forecast, Quantiles) for forecast in forecasts}) > 1
    return is_mixed and (scores is None or any(score in _WIS for _, score in named(scores)))


def shared_scores(inputs: Sequence[Input], scores: Any) -> Any:
    """The `scores`, or else the default ones that all of the families have."""
    first, *others = (forecast.default_scores for forecast in all_forecasts(inputs).values())
    if scores is not None or not others:
        return scores
    if not (shared := [name for name in first if all(name in own for own in others)]):
        raise ValueError("these forecasts have no default score in common: name one, such as pinball_50")
    return shared


def under_model(name: str, keys: pa.RecordBatch) -> tuple[np.ndarray, pa.RecordBatch]:
    """Regroups a model's results: the same groups, with its name in front."""
    count = len(keys) if keys.num_columns else 1
    columns = [pa.repeat(name, count), *keys.columns]
    return np.arange(count), pa.record_batch(columns, names=[MODEL, *keys.schema.names])


def reduce_each(
    source: Source, functions: Mapping[Any, Any], labels: Sequence[str], threads: int | None
) -> dict[Any, Any]:
    """In one pass, the sum of what each function makes of the batches. Each names its `columns`."""
    columns = list(dict.fromkeys(name for function in functions.values() for name in function.columns))
    each = partial(_each, dict(functions))
    return source.reduce(columns, each, _added, labels=labels, threads=threads)


def _each(functions: Mapping[Any, Any], batch: pa.RecordBatch, origin: Origin) -> dict[Any, Any]:
    return {name: function(batch, origin) for name, function in functions.items()}


def _added(earlier: Mapping[Any, Any], later: Mapping[Any, Any]) -> dict[Any, Any]:
    return {name: one + later[name] for name, one in earlier.items()}


def shared_labels(summarizers: Iterable[Summarizer]) -> list[str]:
    """The columns that only name groups for all of them."""
    first, *others = summarizers
    return [name for name in first.labels if all(name in other.labels for other in others)]


def stacked_rows(sources: Mapping[Any, Source], threads: int | None) -> Any:
    """The rows that each source would return, one after the other and under their models' names."""
    if None in sources:
        return sources[None].collect(threads)
    if all(is_instance(one, "fastscore.sources.grids.source", "GridSource") for one in sources.values()):
        return datasets_by_model(cast(Any, sources), MODEL, threads)
    stored = (name for source in sources.values() for name in source.stored.names if not is_internal(name))
    added = (name for source in sources.values() for name in source.added.names)
    labelled = {name: with_name(one, MODEL, name, one.added.names[-1]) for name, one in sources.items()}
    return stack(labelled, list(dict.fromkeys([MODEL, *stored, *added])), (), threads).collect(threads)


def repeatable(data: Any) -> Any:
    """A stream gives its rows only once, so it is kept on disk for later passes."""
    opened = open_source(data, FileOptions()) if hasattr(type(data), "__arrow_c_stream__") else None
    return opened.in_fixed_order(opened.schema.names) if _is_stream(opened) else data


def _as_quantiles(given: Input, rivals: Mapping[Any, Forecast], on_invalid: str, key: Sequence[str]) -> Input:
    source, forecasts = given.source, dict(given.forecasts)
    owner, rival = next((name, one) for name, one in rivals.items() if isinstance(one, Quantiles))
    for name, forecast in given.forecasts.items():
        if isinstance(forecast, Quantiles):
            continue
        if owner not in forecasts and Quantiles.parameters["levels"].columns(rival.levels):
            raise ValueError(
                f"the WIS of {name!r} needs the levels of {owner!r}, which are in another table: "
                "put both forecasts in one table, or give the levels as numbers"
            )
        plan = Plan(forecast, given.observed, "pinball_50", on_invalid, key)
        source, forecasts[name] = at_levels(source, plan, name, rival.levels)
    return Input(source, forecasts, given.observed)
