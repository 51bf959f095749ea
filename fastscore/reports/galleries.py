"""Choose the plots that a page shows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from fastscore import plots
from fastscore.plots.canvas import Axes, NothingToDraw, set_title
from fastscore.plots.groups import label
from fastscore.reports.calibration import worst_first
from fastscore.reports.pictures import Picture, picture
from fastscore.reports.standings import Standing
from fastscore.reports.study import Entry, Study

_MOST_HISTOGRAMS, _MOST_SERIES, _MOST_PANELS = 12, 3, 4
_MOST_POINTS = 20_000


class Gallery(NamedTuple):
    title: str
    caption: str
    pictures: list[Picture]


def _of(what: str, key: dict[str, Any]) -> str:
    return f"{what}: {label(key)}" if key else what


def _of_entry(plot: Callable[..., Axes], entry: Entry, what: str, **options: Any) -> Picture:
    def draw(ax: Axes) -> Axes:
        key = {name: entry.key[name] for name in entry.result.by}
        plot(entry.diagnosis or entry.result, key, ax=ax, **options)
        # Side by side, each model has a result of its own, which does not know the model's name.
        detail = ax.get_title("left").rpartition("\n")[2]
        set_title(ax, label(entry.key), detail)
        return ax

    return picture(draw, _of(what, entry.key))


def _selection(shown: int, count: int, order: str) -> str:
    return f" These are {shown} of {count:,}, {order}." if shown < count else ""


def score_galleries(study: Study, by_score: Mapping[str, Sequence[Standing]]) -> Iterator[Gallery]:
    standings = next(iter(by_score.values()), [])
    shared = any(not standing.by_pairs for standing in standings)
    if 1 < len(study.entries) <= _MOST_POINTS:
        caption = (
            "The means are over the cases that all of a group's models share. Hard cases move them all "
            "together, so only the test of a pair shows whether an advantage is clear."
            if shared
            else "Each mean is over the group's own rows."
        )
        pictures = list(_mean_scores(study, shared))
        yield Gallery("Mean scores", f"Lower is better. {caption}", pictures)
    if study.comparison is None or study.comparison.horizon is None:
        return
    if len(standings) == 1:
        standings = [standing for own in by_score.values() for standing in own]
    standings = [standing for standing in standings if not standing.by_pairs]
    surest = sorted(standings, key=lambda each: 2.0 if each.pvalue is None else each.pvalue)
    shown = standings if len(standings) <= _MOST_PANELS else surest[:_MOST_PANELS]
    draw = partial(plots.cumulative_difference, study.comparison)
    yield Gallery(
        "The advantage over time",
        "A steady rise is a lasting advantage; a jump means that a few times made the difference."
        + _selection(len(shown), len(standings), "those with the smallest p-values"),
        [
            picture(
                partial(draw, score=each.score, group=each.key),
                _of(f"Cumulative advantage of {each.leader} over {each.runner_up} on {each.score}", each.key),
                wide=True,
            )
            for each in shown
        ],
    )


def _panels(study: Study, inner: Sequence[Any]) -> list[tuple[dict[str, Any], list[Entry]]]:
    """Groups may differ in scale, so a few of them get a plot each. The `inner` columns stay within one."""
    outer = [name for name in study.by if name not in inner]
    panels: dict[str, tuple[dict[str, Any], list[Entry]]] = {}
    for entry in study.entries:
        key = {name: entry.key[name] for name in outer}
        panels.setdefault(label(key), (key, []))[1].append(entry)
    is_split = len(panels) <= _MOST_PANELS and len(panels) < len(study.entries)
    return list(panels.values()) if is_split else [({}, study.entries)]


def _mean_scores(study: Study, compared: bool) -> Iterator[Picture]:
    horizon = study.horizon if isinstance(study.horizon, str) else "horizon"
    panels = _panels(study, [study.model, horizon])
    for key, entries in panels:
        others = [name for name in study.by if name not in (*key, study.model)]
        along = others or None
        rows = 0 if along == [horizon] else len({label(entry.key, along) for entry in entries})
        for score in study.scores[: _MOST_PANELS // len(panels)]:
            draw = partial(plots.scores, study.comparison if compared else study, score, group=key)
            with suppress(NothingToDraw):
                yield picture(
                    partial(draw, along=along if along == [horizon] or study.model else None),
                    _of(f"Mean {score}", key),
                    wide=True,
                    rows=rows,
                )


def _over_time(entry: Entry) -> Iterator[Picture]:
    yield _of_entry(plots.pit_over_time, entry, "PIT over time")
    yield _of_entry(plots.correlogram, entry, "Correlogram of the PIT", power=1)
    if not (entry.diagnosis and entry.diagnosis.corp):  # an event's errors have no spread of their own
        yield _of_entry(plots.correlogram, entry, "Correlogram of the squared PIT", power=2)


def calibration_galleries(study: Study) -> Iterator[Gallery]:
    entries = worst_first(study.entries)

    def chosen(among: Sequence[Entry], most: int) -> tuple[list[Entry], str]:
        return list(among[:most]), _selection(min(most, len(among)), len(among), "the least calibrated first")

    events = [entry for entry in entries if entry.diagnosis and entry.diagnosis.corp]
    shown, note = chosen(events, _MOST_HISTOGRAMS)
    yield Gallery(
        "Reliability",
        f"Calibrated probabilities lie on the diagonal, or by chance within the grey band. The bars show how "
        f"often each was forecast.{note}",
        [_of_entry(plots.reliability, entry, "Reliability diagram") for entry in shown],
    )
    shown, note = chosen([e for e in entries if e.diagnosis and e.diagnosis.coverage], _MOST_HISTOGRAMS)
    yield Gallery(
        "Coverage of the quantiles",
        "Right quantiles lie on the diagonal, or by chance within the grey band. A bar spans the outcomes "
        f"that tie with the quantile.{note}",
        [_of_entry(plots.quantile_coverage, entry, "Coverage of each level") for entry in shown],
    )
    # Ties make a right forecast's histogram uneven, so quantiles have only the plot above.
    shown, note = chosen([e for e in entries if not (e.diagnosis and e.diagnosis.coverage)], _MOST_HISTOGRAMS)
    yield Gallery(
        "PIT histograms",
        "Flat is calibrated. A U means too narrow, a hump too wide, and a slope biased. Where there is a "
        f"grey band, each bar of an ideal forecast ends within it 19 times in 20.{note}",
        [_of_entry(plots.pit_histogram, entry, "PIT histogram") for entry in shown],
    )
    shown, note = chosen([e for e in entries if e.diagnosis and e.diagnosis.correlogram], _MOST_SERIES)
    yield Gallery(
        "Calibration over time",
        "An ideal forecast's PITs show no pattern. Dark bars outside the band point to dynamics that the "
        f"model misses; pale bars are lags at which the forecasts overlap.{note}",
        [drawn for entry in shown for drawn in _over_time(entry)],
    )
    has_widths = any(v is not None for e in entries for name, v in e.row.items() if name.startswith("width_"))
    if has_widths and not events and 1 < len(entries) <= _MOST_POINTS:
        yield Gallery(
            "Sharpness",
            "Among calibrated forecasts, narrower intervals are better.",
            [
                picture(
                    partial(plots.sharpness, study, group=key),
                    _of("Interval widths", key),
                    wide=True,
                    rows=len(own),
                )
                for key, own in _panels(study, [study.model, study.horizon])
            ],
        )
