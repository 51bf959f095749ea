"""`report`."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from fastscore.calls.keywords import ReadingKeywords, SummaryKeywords, only, with_shared_keywords
from fastscore.calls.models import data_sets, observed_name
from fastscore.calls.timeline import Horizon
from fastscore.columns.schemas import as_names
from fastscore.families import Forecast
from fastscore.families.forecast import checked
from fastscore.system.locations import Location, locate


@dataclass(frozen=True, repr=False)
class Report:
    """`html` is the whole page, and `findings` are the sentences that it leads with."""

    html: str
    findings: Sequence[str]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, whole or not at all."""
        with _page_place(path).replacing() as handle:
            handle.write(self.html.encode())

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


@with_shared_keywords
def report(
    data: Any,
    forecast: Mapping[str, Forecast] | Forecast,
    observed: str,
    *,
    output: str | os.PathLike[str] | None = None,
    time: str | None = None,
    horizon: Horizon | None = None,
    unit: str | None = None,
    model: str | None = None,
    title: str = "Forecast evaluation",
    metadata: Mapping[str, Any] | None = None,
    repeats: int = 1,
    baseline: Any = None,
    weighting: str | None = None,
    kernel: str | None = None,
    lags: int | None = None,
    level: float | None = None,
    alpha: float | None = None,
    block: int | None = None,
    reps: int | None = None,
    **shared: Unpack[SummaryKeywords],
) -> Report:
    """One self-contained page: which model is ahead, how sure that is, and what is miscalibrated.

    Args:
        forecast: one forecast, or a dict of named ones for models side by side.
        output: an .html file to write.
        time, horizon: as in `diagnose`. Without them the page describes the scores and tests no calibration.
        unit: as in `compare`: in place of a time, the independent units across which models are tested.
        model: the column that names each row's model, where models are stacked.
        metadata: anything else that a reader needs, such as the estimation window and the data's vintage.

    The other arguments are those of `diagnose` and `compare`. The first loss among `scores` decides which
    model is ahead. Without a `seed` that is 0, so that runs agree.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> table = pa.table({"y": [0.3, -1.2, 0.8]})
        >>> page = fs.report(table, fs.Normal(loc=0, scale=1), "y", title="Three days")
        >>> "Three days" in page.html
        True
    """
    # These need the `plot` extra, whose absence is best known before any work.
    from fastscore.reports.page import render
    from fastscore.reports.settings import settings_of
    from fastscore.reports.study import study

    if output is not None:
        _page_place(output)
    forecasts = _named(forecast, observed, None if isinstance(data, dict) else model)
    if isinstance(data, dict):
        forecasts = {name: one for _, own in data_sets(data, forecast) for name, one in own.items()}
    by, key, scores = as_names(shared["by"], "by"), as_names(shared["key"], "key"), shared["scores"]
    if (name := model if None in forecasts else "model") in by:
        raise ValueError(f"column {name!r} names the models, so it cannot also be in by=")
    if (time is None) != (horizon is None):
        raise ValueError("time= and horizon= go together: the horizon is 1 for forecasts one time step ahead")
    if not isinstance(metadata, Mapping | None):
        raise TypeError(f"metadata= takes a dict, not a {type(metadata).__name__}")
    tests = {"baseline": baseline, "weighting": weighting, "kernel": kernel, "lags": lags, "level": level}
    tests |= {"unit": unit, "alpha": alpha, "block": block, "reps": reps}
    comparing = {name: value for name, value in tests.items() if value is not None}
    for name in comparing:
        if model is None and len(forecasts) < 2:
            raise ValueError(f"{name}= is for a comparison, which needs several models")

    timing = {} if time is None else {"time": time, "horizon": horizon}
    if key or shared["over"]:  # as `compare` reads it
        key = tuple(dict.fromkeys([*key, *filter(None, [time, unit])]))
    reading = only(ReadingKeywords, shared) | {
        "key": key,
        "seed": shared["seed"] or 0,
        "over": shared["over"],
        "regions": shared["regions"],
        "scaled_by": shared["scaled_by"],
        "transform": shared["transform"],
    }
    summing = {"weights": shared["weights"], "bins": shared["bins"]}
    found = study(
        data,
        forecasts,
        observed,
        model=model,
        by=by,
        scores=scores,
        timing=timing,
        reading=reading,
        summing=summing,
        comparing=comparing,
        repeats=repeats,
    )
    given = {
        "observed": observed,
        "model": model,
        "by": by,
        "scores": scores,
        **timing,
        "unit": unit,
        **summing,
        "repeats": repeats,
        **reading,
        "threads": None,  # they change no result
    }
    result = Report(*render(found, str(title), settings_of(data, forecasts, given, found), metadata or {}))
    if output is not None:
        result.save(output)
    return result


def _named(forecast: Any, observed: str, model: Any) -> dict[str | None, Forecast]:
    named = dict(forecast) if isinstance(forecast, Mapping) else {None: forecast}
    for one in named.values():
        checked(one)
        observed_name(observed)
    if not isinstance(model, str | None):
        raise TypeError(f"model= takes a column name, not a {type(model).__name__}")
    if isinstance(forecast, Mapping) and (model or {isinstance(name, str) for name in named} != {True}):
        raise ValueError("pass a dict of forecasts named with text, or one forecast and the model= column")
    return named


def _page_place(output: str | os.PathLike[str]) -> Location:
    page = locate(output)
    # So a slip on the command line cannot put the page in the place of a data file.
    if not page.name.lower().endswith((".html", ".htm")):
        raise ValueError(f"a report is a web page, so its file must end in .html, unlike {str(page)!r}")
    if page.is_local and not os.path.isdir(page.parent.path):
        raise FileNotFoundError(f"cannot write {page}: there is no folder {page.parent}")
    return page
