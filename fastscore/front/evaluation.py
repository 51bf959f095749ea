"""`score` and `evaluate`."""

import operator
import os
from pathlib import Path
from typing import Any

from fastscore import __version__
from fastscore.compilation import thread_count
from fastscore.families import Forecast
from fastscore.families.forecast import checked
from fastscore.families.parameters import column_name
from fastscore.front.fingerprint import fingerprint
from fastscore.front.inputs import prepare
from fastscore.scoring.plan import Plan, Scores
from fastscore.sources.discovery import check_apart
from fastscore.sources.opening import keeping_index
from fastscore.sources.source import Extension
from fastscore.summaries import Summary
from fastscore.summaries.scorer import Names, RowScores, Summarizer, as_names


def score(
    data: Any,
    forecast: Forecast,
    observed: str,
    *,
    scores: Scores = None,
    key: Names = None,
    seed: int | None = None,
    on_invalid: str = "raise",
    truth: Any = None,
    on: Names = None,
    where: Any = None,
    missing: Any = (),
    threads: int | None = None,
    output: str | os.PathLike[str] | None = None,
) -> Any:
    """The data with a column for each score, as the kind of table that was given: lazy if that was lazy.

    Args:
        data: a path, glob or list of files; or an Arrow, pandas, polars, DuckDB, Dask or Spark table.
        forecast: a forecast whose parameters name columns, such as `Normal(loc="mu", scale="sd")`.
        observed: the column of outcomes.
        scores: names of scores; by default `crps`, `log_score` and `pit`, where the family has them.
        key: the columns that identify a forecast. They gather a long table, and fix each seeded draw.
        seed: makes the draws of a randomized PIT repeatable.
        on_invalid: "raise", or "null" to leave rows with a parameter outside its domain unscored.
        truth: a second table that holds `observed`, joined on the columns `on`.
        where: conditions that a row must meet, such as "horizon <= 2".
        missing: values that stand for a missing number, such as -9999.
        threads: how many to use; by default one for each core, and one for each Spark or Dask task.
        output: a folder. The result goes there as Parquet, in the input's partitions, and the folder's
            path is returned. A repeated call redoes only the files that are missing or out of date.
    """
    key, on = as_names(key, "key"), as_names(on, "on")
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
        rest=True,
        key=key,
        where=where,
        truth=truth,
        on=on,
        missing=missing,
        threads=threads,
    )
    plan = Plan(forecast, observed, scores, on_invalid, key, seed)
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


def evaluate(
    data: Any,
    forecast: Forecast,
    observed: str,
    *,
    by: Names = None,
    weights: str | None = None,
    bins: int = 10,
    scores: Scores = None,
    key: Names = None,
    seed: int | None = None,
    on_invalid: str = "raise",
    truth: Any = None,
    on: Names = None,
    where: Any = None,
    missing: Any = (),
    threads: int | None = None,
) -> Summary:
    """Counts, mean scores and the PIT histogram for each group, in one pass and bounded memory.

    Args:
        by: the columns that define the groups.
        weights: a column of weights for the means, spreads and histograms. Counts ignore it.
        bins: how many equal bins the PIT histogram has.

    The other arguments are those of `score`. A summary never draws, so `seed` does not change it.
    Files are read by only as many threads as fit in 500 MB, unless `threads` is given.
    """
    by, key, on = as_names(by, "by"), as_names(key, "key"), as_names(on, "on")
    observed = check_arguments(forecast, observed)
    source, (forecast,), observed = prepare(
        data,
        [forecast],
        observed,
        by=by,
        numbers=as_names(weights, "weights"),
        key=key,
        where=where,
        truth=truth,
        on=on,
        missing=missing,
        threads=threads,
    )
    summarizer = Summarizer(Plan(forecast, observed, scores, on_invalid, key, seed), by, weights, bins)
    summarizer.check(source.select(summarizer.columns))
    return source.reduce(
        summarizer.columns, summarizer, operator.add, labels=summarizer.labels, threads=threads
    )


def check_arguments(forecast: Any, observed: Any) -> str:
    """Preparing the data needs these two before a `Plan` can check them. Gives the name of the outcomes."""
    checked(forecast)
    name = column_name(observed)
    if name is None:
        raise TypeError(f"observed= takes a column name, not a {type(observed).__name__}")
    return name
