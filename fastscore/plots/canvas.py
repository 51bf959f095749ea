"""What all plots share: matplotlib itself, colours, users' text, and an axis of time."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.summaries.display import printable


@contextmanager
def needing_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"plots and reports need {error.name}: install fastscore with its extra 'plot'"
        raise ModuleNotFoundError(message, name=error.name) from error


with needing_extra():
    from matplotlib import dates
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
MARKERS = "os^Dv<>P"
BLUE, ORANGE = COLOURS[:2]
PALE, GREY = "#9cc7e4", "#555555"
IDEAL: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}
BAND: dict[str, Any] = {"color": GREY, "alpha": 0.2, "linewidth": 0}

_LONGEST_TITLE, _TITLE_WIDTH = 76, 40
_JOINER = "\0"  # stands for a space at which no line may break
_MOST_POINTS = 5000


class NothingToDraw(ValueError):
    """The result is of the right kind, but holds no value for this plot."""


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # which picks a backend, so only where a window may be wanted

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(value: Any, longest: int = _TITLE_WIDTH) -> str:
    """Users' text, which matplotlib must not read as mathematics."""
    return _shortened(printable(str(value)), longest).replace("$", r"\$")


def spelt(value: Any) -> str:
    """A group's value or a time, without the zeros of whole days and hours."""
    if isinstance(value, timedelta):
        for unit, length in (
            ("d", timedelta(days=1)),
            ("h", timedelta(hours=1)),
            ("min", timedelta(minutes=1)),
        ):
            if not value % length:
                return f"{value // length} {unit}"
    return "null" if value is None else str(value)


def _shortened(text: str, longest: int) -> str:
    """Both ends stay, since similar names may differ in either."""
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def set_title(ax: Axes, group: str, detail: str = "") -> None:
    """A long name breaks between two of its columns, where it can."""
    joined = printable(group).replace(" ", _JOINER).replace(f"{_JOINER}/{_JOINER}", f"{_JOINER}/ ")
    lines = textwrap.wrap(_shortened(joined, _LONGEST_TITLE), _TITLE_WIDTH, break_on_hyphens=False)
    name = [literal(line.replace(_JOINER, " ")) for line in lines]
    ax.set_title("\n".join(filter(None, [*name, detail])), loc="left", fontsize="medium")


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    shown = ax.legend(handles, ["-"] * len(labels), frameon=False, fontsize="small", **options)
    # Set afterwards, since a legend passes over labels that start with an underscore.
    for text, words in zip(shown.get_texts(), labels, strict=True):
        text.set_text(literal(words))


def thinned(count: int) -> np.ndarray:
    """The numbers of evenly spaced points, the first and last among them: more than these add only ink."""
    return np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(np.intp)


def time_axis(ax: Axes, times: pa.Array | pa.ChunkedArray, name: str) -> np.ndarray:
    """Set up the x axis for `times`, which are in order, and give their positions on it."""
    ax.set_xlabel(literal(name))
    kind = times.type
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        return times.to_numpy(zero_copy_only=False)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        ax.locator_params("x", nbins=6, integer=pa.types.is_integer(kind))
        return times.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)

    def labelled(count: int) -> dict[int, str]:
        ticks = np.linspace(0, len(times) - 1, count).round().astype(int).tolist()
        return {tick: literal(spelt(times[tick].as_py()), 16) for tick in ticks}

    # Uneven steps between the ticks leave some labels less room than their share.
    longest = max(map(len, labelled(4).values()))
    labels = labelled(4 if longest <= 6 else 3 if longest <= 10 and len(times) != 4 else 2)
    ax.set_xticks(list(labels), list(labels.values()))
    return np.arange(len(times))
