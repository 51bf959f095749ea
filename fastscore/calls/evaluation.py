"""`score` and `evaluate`."""

import operator
from collections.abc import Mapping
from functools import partial, reduce
from pathlib import Path
from typing import Any, Unpack, cast
from urllib.parse import quote

from fastscore import __version__
from fastscore.calls.fingerprint import fingerprint
from fastscore.calls.keywords import ScoringKeywords, SummaryKeywords, with_shared_keywords
from fastscore.calls.ledger import ledger_of
from fastscore.calls.models import (
    MODEL,
    data_sets,
    groups_of,
    has_models,
    prepare_models,
    reduce_each,
    shared_labels,
    shared_scores,
    stacked_rows,
    to_regions,
    under_model,
    with_region,
)
from fastscore.columns.schemas import as_names
from fastscore.engines.engine import EngineSource
from fastscore.families import Forecast
from fastscore.output.folder import check_apart, check_only_models
from fastscore.output.planning import OutputJob
from fastscore.output.writing import Target, write_scores
from fastscore.scoring.plan import Plan
from fastscore.sources.local import LocalSource
from fastscore.sources.source import Source
from fastscore.sources.steps import Step
from fastscore.summaries import Summary
from fastscore.summaries.scorer import RowScores, Summarizer
from fastscore.system.locations import Location, PathOrUri, locate
from fastscore.system.threads import thread_count
from fastscore.tables.join_keys import joined_names
from fastscore.tables.labels import drawn_key
from fastscore.tables.sentinels import all_without_sentinels, sentinel_words
from fastscore.where.parsing import parse_where


@with_shared_keywords
def score(
    data: Any,
    forecast: Mapping[str, Forecast] | Forecast,
    observed: str,
    *,
    output: PathOrUri | None = None,
    overwrite: bool = False,
    keep_orphans: bool = False,
    **shared: Unpack[ScoringKeywords],
) -> Any:
    """The data with a column for each score, as the kind of table that was given: lazy if that was lazy.

    Args:
        data: a path, URI, glob or list of files; or a table of Arrow, pandas, polars, DuckDB, Delta,
            Iceberg, Dask or Spark; or an xarray Dataset, a Zarr store or a NetCDF file, which give a Dataset.
            A dict of such gives one table, with their names in a column `model`.
        forecast: a forecast whose parameters name columns, such as `Normal(loc="mu", scale="sd")`.
        observed: the column of outcomes.
        output: a folder. The result goes there as Parquet, in the input's partitions, and the folder's
            path is returned. A repeated call redoes only the files that are missing or out of date.
        overwrite: lets `output` replace or remove scores that it would otherwise refuse to touch.
        keep_orphans: keeps the scores of input files that have gone.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> table = pa.table({"mu": [0.0, 1.0], "y": [0.0, 3.0]})
        >>> scored = fs.score(table, fs.Normal(loc="mu", scale=1), "y", scores="crps")
        >>> scored["crps"].to_numpy().round(3)
        array([0.234, 1.453])
    """
    key, threads = as_names(shared["key"], "key"), shared["threads"]
    thread_count(threads)  # refused now, not when a lazy result is read
    check_one_each(data, forecast)
    if output is None and (overwrite or keep_orphans):
        raise ValueError(
            f"{'overwrite' if overwrite else 'keep_orphans'}= applies to output=, but there is none"
        )
    folder = None if output is None else locate(output)
    for given in [*(one for one, _ in data_sets(data, forecast)), shared["truth"]] if folder else ():
        check_apart(cast(Location, folder), given)
    inputs = prepare_models(data, forecast, observed, shared, key=key, returns_rows=True)
    scores = shared_scores(inputs, shared["scores"])
    jobs = {
        name: _scored(one.source, own, one.observed, shared, scores)
        for one in inputs
        for name, own in one.forecasts.items()
    }
    if folder is None:
        return stacked_rows({name: scored for name, (scored, _) in jobs.items()}, threads)
    if None not in jobs:
        check_only_models(folder, f"{MODEL}=")
    places = (folder if name is None else folder / f"{MODEL}={quote(name, safe='')}" for name in jobs)
    targets = [
        _target(scored, plan, place, shared, overwrite, keep_orphans)
        for (scored, plan), place in zip(jobs.values(), places, strict=True)
    ]
    write_scores(targets, threads)
    return Path(folder.path) if folder.is_local else output


def _scored(
    source: Source, forecast: Forecast, observed: str, shared: ScoringKeywords, scores: Any
) -> tuple[Source, Plan]:
    key = as_names(shared["key"], "key")
    drawn = key if shared["seed"] is None else drawn_key(source, key)
    plan = plan_for(forecast, observed, shared, key=drawn, scores=scores)
    needed = source.select([*plan.columns, *key])
    plan.check(needed)
    rows = RowScores(plan)
    rows.check_free(source.schema.names)
    if rows.needs_positions and isinstance(source, EngineSource):
        raise ValueError("a seed needs key= for this kind of data, or partitions would repeat the same draws")
    return source.with_step(Step(tuple(needed.names), rows.schema, rows.columns)), plan


def _target(
    scored: Source, plan: Plan, folder: Location, shared: ScoringKeywords, overwrite: bool, keep_orphans: bool
) -> Target:
    if not isinstance(scored, LocalSource):
        raise ValueError(
            "output= writes from this machine, while the rows are on the workers: "
            f"leave it out, and call {cast(EngineSource, scored).writer} on the result"
        )
    job = OutputJob(
        settings=fingerprint(
            [__version__, plan, shared["on"], shared["missing"], shared["over"], shared["sum_tolerance"]]
        ),
        where=fingerprint(parse_where(shared["where"])),
        outcomes=None if shared["truth"] is None else plan.observed,
        needs_positions=plan.needs_positions,
        overwrite=overwrite,
        keep_orphans=keep_orphans,
        key=as_names(shared["key"], "key") or tuple(joined_names(shared["on"])),
        without_sentinels=partial(all_without_sentinels, sentinel_words(shared["missing"])),
    )
    return Target(scored, folder, job)


@with_shared_keywords
def evaluate(
    data: Any,
    forecast: Mapping[str, Forecast] | Forecast,
    observed: str,
    **shared: Unpack[SummaryKeywords],
) -> Summary:
    """Counts, mean scores and the PIT histogram for each group, in one pass and bounded memory.

    The arguments are those of `score`. A summary never draws, so `seed` does not change it. A dict of data
    sets or of forecasts names models, which become the first group column, `model`.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> table = pa.table({"site": ["a", "a", "b"], "mu": [0.0, 1.0, 0.0], "y": [0.0, 1.0, 2.0]})
        >>> summary = fs.evaluate(table, fs.Normal(loc="mu", scale=1), "y", by="site", scores="crps")
        >>> summary.table["site"].to_pylist(), summary.table["crps"].to_numpy().round(3)
        (['a', 'b'], array([0.234, 1.453]))
    """
    by = with_region(groups_of(shared, has_models(data, forecast)), shared)
    key, weights = as_names(shared["key"], "key"), shared["weights"]
    inputs = prepare_models(
        data, forecast, observed, shared, by=by, numbers=as_names(weights, "weights"), key=key
    )
    scores, regroup = shared_scores(inputs, shared["scores"]), to_regions(by, shared)
    jobs, ledger = [], frozenset[str]()
    for source, forecasts, outcomes in inputs:
        summarizers = {}
        for name, one in forecasts.items():
            plan = plan_for(one, outcomes, shared, scores=scores)
            summarizers[name] = summarizer = Summarizer(plan, by, weights, shared["bins"])
            summarizer.check(source.select(summarizer.columns))
            ledger |= ledger_of(source, plan, shared, name)
        jobs.append((source, summarizers))

    parts = []
    for source, summarizers in jobs:
        labels = shared_labels(summarizers.values())
        for name, summary in reduce_each(source, summarizers, labels, shared["threads"]).items():
            summary = summary.regrouped(regroup) if regroup else summary
            parts.append(summary if name is None else summary.regrouped(partial(under_model, name)))
    return reduce(operator.add, parts).holding(ledger)


def check_one_each(data: Any, forecast: Any) -> None:
    if isinstance(forecast, Mapping) and not isinstance(data, dict):
        raise TypeError(
            "each row gets the results of one forecast: make a call for each, or pass the dict to evaluate"
        )


def plan_for(forecast: Forecast, observed: str, shared: ScoringKeywords, **changed: Any) -> Plan:
    """The plan that the shared keywords ask for, but for those that are `changed`."""
    keywords: Any = {**shared, **changed}
    as_given = {name: keywords[name] for name in ("scores", "on_invalid", "seed", "scaled_by", "transform")}
    key = as_names(keywords["key"], "key")
    return Plan(forecast, observed, key=key, has_vectors=bool(keywords["over"]), **as_given)
