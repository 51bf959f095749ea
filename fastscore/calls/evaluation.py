"""`score` and `evaluate`."""

import operator
import os
from pathlib import Path
from typing import Any, Unpack

from fastscore import __version__
from fastscore.calls.fingerprint import fingerprint
from fastscore.calls.inputs import prepare
from fastscore.calls.keywords import ScoringKeywords, SummaryKeywords, with_shared_keywords
from fastscore.columns.schemas import as_names
from fastscore.families import Forecast
from fastscore.families.forecast import checked
from fastscore.families.parameters import column_name
from fastscore.scoring.plan import Plan
from fastscore.sources.discovery import check_apart
from fastscore.sources.opening import keeping_index
from fastscore.sources.source import Extension
from fastscore.summaries import Summary
from fastscore.summaries.scorer import RowScores, Summarizer
from fastscore.system.threads import thread_count


@with_shared_keywords
def score(
    data: Any,
    forecast: Forecast,
    observed: str,
    *,
    output: str | os.PathLike[str] | None = None,
    **shared: Unpack[ScoringKeywords],
) -> Any:
    """The data with a column for each score, as the kind of table that was given: lazy if that was lazy.

    Args:
        data: a path, glob or list of files; or an Arrow, pandas, polars, DuckDB, Dask or Spark table.
        forecast: a forecast whose parameters name columns, such as `Normal(loc="mu", scale="sd")`.
        observed: the column of outcomes.
        output: a folder. The result goes there as Parquet, in the input's partitions, and the folder's
            path is returned. A repeated call redoes only the files that are missing or out of date.
    """
    key, threads = as_names(shared["key"], "key"), shared["threads"]
    where, truth, on, missing = shared["where"], shared["truth"], shared["on"], shared["missing"]
    thread_count(threads)  # refused now, not when a lazy result is read
    observed = check_arguments(forecast, observed)
    directory = None if output is None else Path(output).expanduser()
    if directory is not None:
        check_apart(directory, data)
        check_apart(directory, truth)
    elif where is not None or truth is not None:
        data = keeping_index(data)
    source, (forecast,), observed = prepare(
        data,
        [forecast],
        observed,
        shared,
        rest=True,
        key=key,
    )
    plan = plan_for(forecast, observed, shared)
    needed = source.select([*plan.columns, *key])
    plan.check(needed)
    rows = RowScores(plan)
    rows.check_free(source.schema.names)
    if rows.needs_positions and not source.has_positions:
        raise ValueError("a seed needs key= for this kind of data, or partitions would repeat the same draws")
    extension = Extension(tuple(needed.names), rows.schema, rows, rows.needs_positions)
    if directory is None:
        return source.extend(extension, threads=threads)
    settings = fingerprint([__version__, plan, where, on, missing])
    source.write(extension, directory, settings=settings, threads=threads)
    return directory


@with_shared_keywords
def evaluate(
    data: Any,
    forecast: Forecast,
    observed: str,
    **shared: Unpack[SummaryKeywords],
) -> Summary:
    """Counts, mean scores and the PIT histogram for each group, in one pass and bounded memory.

    The arguments are those of `score`. A summary never draws, so `seed` does not change it.
    Files are read by only as many threads as fit in 500 MB, unless `threads` is given.
    """
    by, key, weights = as_names(shared["by"], "by"), as_names(shared["key"], "key"), shared["weights"]
    observed = check_arguments(forecast, observed)
    source, (forecast,), observed = prepare(
        data,
        [forecast],
        observed,
        shared,
        by=by,
        numbers=as_names(weights, "weights"),
        key=key,
    )
    summarizer = Summarizer(plan_for(forecast, observed, shared), by, weights, shared["bins"])
    summarizer.check(source.select(summarizer.columns))
    return source.reduce(
        summarizer.columns, summarizer, operator.add, labels=summarizer.labels, threads=shared["threads"]
    )


def check_arguments(forecast: Any, observed: Any) -> str:
    """Preparing the data needs these two before a `Plan` can check them. Gives the name of the outcomes."""
    checked(forecast)
    name = column_name(observed)
    if name is None:
        raise TypeError(f"observed= takes a column name, not a {type(observed).__name__}")
    return name


def plan_for(forecast: Forecast, observed: str, shared: ScoringKeywords, **changed: Any) -> Plan:
    """The plan that the shared keywords ask for, but for those that are `changed`."""
    keywords: Any = {**shared, **changed}
    as_given = {name: keywords[name] for name in ("scores", "on_invalid", "seed", "scaled_by", "transform")}
    return Plan(forecast, observed, key=as_names(keywords["key"], "key"), **as_given)
