"""One model's skill against another in every group, as a table of colours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastscore.calls.comparison import Comparison
from fastscore.calls.comparison.standings import FEW_SHARED, NONE_SHARED
from fastscore.columns.schemas import Names, as_names
from fastscore.errors import unknown
from fastscore.plots.canvas import Axes, NothingToDraw, axes, literal, set_title, spelt
from fastscore.plots.groups import Row, as_key, label, matching, rows_of

MOST_ROWS, MOST_COLUMNS = 80, 100
_MOST_NUMBERED, _MOST_TICKS = 12, 16
_USUAL = (
    95  # the percentile of the skills' sizes at which the colours end, so that one cell cannot pale the rest
)


class Cell(NamedTuple):
    row: Row  # of the comparison's table
    skill: float
    is_sure: bool


class Card(NamedTuple):
    """`skills` and `sure` have a row for each of `rows`, and a column for each of `columns`."""

    model: str
    baseline: str
    group: str
    scores: Sequence[str]
    along: str
    rows: list[str]
    columns: list[str]
    skills: np.ndarray
    sure: np.ndarray
    level: float


def scorecard(
    result: Comparison,
    model: Any = None,
    baseline: Any = None,
    *,
    scores: Names = None,
    along: str | None = None,
    group: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The skill, 1 - mean loss / the baseline's, in each group of a comparison. Blue is better.

    A triangle marks each difference that is sure: the pair's adjusted p-value is below 1 - `level`. Where
    all models share few cases or none, their `relative_skill` stands for the mean loss.

    Args:
        result: from `compare`.
        model: whose skill is shown. By default the one that comes first in most groups, but for the baseline.
        baseline: by default the comparison's, or else the next best model.
        scores: the losses to show. By default all that have a skill.
        along: the group column that runs across. By default the horizon, or the last of numbers or times.
        group: keeps only some of the groups.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> from matplotlib.figure import Figure
        >>> rows = pa.table({"lead": [1, 2], "y": [0.0, 1.0]})
        >>> models = {"new": fs.Normal(loc="y", scale=1), "old": fs.Normal(loc=3, scale=1)}
        >>> comparison = fs.compare(rows, models, "y", by="lead", baseline="old")
        >>> fs.plots.scorecard(comparison, ax=Figure().add_subplot()).get_xlabel()
        'lead'
    """
    card = card_of(result, model, baseline, scores, along, group)
    if ax is None:
        ax = axes(None)
        ax.figure.set_size_inches(8, height_of(card))  # type: ignore[union-attr]
    return draw_card(card, ax)


def height_of(card: Card) -> float:
    return 0.27 * len(card.rows) + 1.4


def card_of(
    result: Comparison, model: Any, baseline: Any, scores: Names, along: str | None, group: Any
) -> Card:
    model, baseline = rivals(result, model, baseline)
    key = as_key(group, result.by)
    for score in (asked := as_names(scores, "scores")):
        if score not in result.losses:
            raise unknown("loss", score, result.losses)
    cells = [c for c in skills_of(result, model, baseline) if c.row["score"] in (asked or result.losses)]
    if not cells:
        raise NothingToDraw(
            f"there is nothing to draw: {model} has no skill against {baseline}, which takes shared cases "
            "and a loss that is never negative"
        )
    cells = [cells[number] for number in matching([cell.row for cell in cells], key)]
    by = [name for name in result.by if name not in key]
    if along is not None and along not in by:
        raise unknown("group column", along, by)
    along = along or _across(result, by)
    shown = list(dict.fromkeys(cell.row["score"] for cell in cells))
    down = [name for name in (*by, *["score"] * (len(shown) > 1)) if name != along]

    def place(row: Row) -> tuple[str, str]:
        return label(row, down), spelt(row[along])

    rows = list(dict.fromkeys(place(cell.row)[0] for cell in cells))
    values = list(dict.fromkeys(cell.row[along] for cell in cells))
    values = values if along == "score" else sorted(values, key=lambda one: (one is None, one))
    columns = list(dict.fromkeys(map(spelt, values)))
    if len(rows) > MOST_ROWS or len(columns) > MOST_COLUMNS:
        raise NothingToDraw(
            f"a scorecard holds {MOST_ROWS} rows and {MOST_COLUMNS} columns, not {len(rows):,} and "
            f"{len(columns):,}: choose with group= or scores="
        )
    skills, sure = np.full((len(rows), len(columns)), np.nan), np.zeros((len(rows), len(columns)), bool)
    for cell in cells:
        row, column = place(cell.row)
        at = rows.index(row), columns.index(column)
        skills[at], sure[at] = cell.skill, cell.is_sure
    name, level = label(cells[0].row, list(key)), result.settings.level
    return Card(model, baseline, name, shown, along, rows, columns, skills, sure, level)


def rivals(result: Comparison, model: Any, baseline: Any) -> tuple[str, str]:
    """The names of the two models, of which those left out are chosen."""
    if not isinstance(result, Comparison):
        raise TypeError(f"this plot draws the result of fs.compare, not a {type(result).__name__}")
    names = by_standing(result)
    baseline = result.baseline if baseline is None and str(result.baseline) != str(model) else baseline
    given = [str(one) for one in (model, baseline) if one is not None]
    for name in given:
        if name not in names:
            raise unknown("model", name, names)
    spare = (name for name in names if name not in given)
    model, baseline = (next(spare) if one is None else str(one) for one in (model, baseline))
    return model, baseline


def by_standing(result: Comparison) -> list[str]:
    """The models by their mean win rate on the first loss, the best first."""
    table = result.table.filter(np.asarray(result.table["score"]) == (*result.losses, *result.scores)[0])
    means = table.group_by("model", use_threads=False).aggregate([("win_rate", "mean")]).drop_null()
    ranked = means.sort_by([("win_rate_mean", "descending"), ("model", "ascending")])
    return list(dict.fromkeys(map(str, [*ranked["model"].to_pylist(), *table["model"].unique().to_pylist()])))


def skills_of(result: Comparison, model: str, baseline: str) -> list[Cell]:
    """For each group and loss that has one: on the cases that all models share, or else by pairs."""

    def loss(row: Row) -> float | None:
        is_by_pairs = (row["note"] or "").startswith((NONE_SHARED, FEW_SHARED))
        return row["relative_skill"] if is_by_pairs or row["relative_skill"] is None else row["mean"]

    def contest(row: Row) -> tuple[str, str]:
        return label(row, result.by), row["score"]

    rows = rows_of(result.table.select([*result.by, "score", "model", "mean", "relative_skill", "note"]))
    means = {contest(row): loss(row) for row in rows if str(row["model"]) == baseline}
    signs = {}
    for row in rows_of(result.pairs):
        pair = str(row["model_a"]), str(row["model_b"])
        is_sure = row["adjusted_pvalue"] is not None and row["adjusted_pvalue"] < 1 - result.settings.level
        if is_sure and {*pair} == {model, baseline}:
            signs[contest(row)] = np.sign(row["difference"]) * (-1 if pair[0] == model else 1)
    cells = []
    for row in rows:
        own, rival = loss(row) if str(row["model"]) == model else None, means.get(contest(row))
        if own is not None and rival and np.isfinite(skill := 1 - own / rival):
            cells.append(Cell(row, skill, signs.get(contest(row)) == np.sign(skill)))
    return cells


def _across(result: Comparison, by: Sequence[str]) -> str:
    if isinstance(result.horizon, str) and result.horizon in by:
        return result.horizon
    kinds = {name: result.table[name].type for name in by}
    tests = [pa.types.is_duration], [pa.types.is_integer, pa.types.is_floating, pa.types.is_temporal]
    for group in tests:
        if found := [name for name in by if any(test(kinds[name]) for test in group)]:
            return found[-1]
    return by[-1] if len(by) > 1 else "score"


def draw_card(card: Card, ax: Axes) -> Axes:
    skills, (height, width) = 100 * card.skills, card.skills.shape
    reach = float(np.nanpercentile(np.abs(skills), _USUAL)) or 1.0
    edges = np.arange(width + 1) - 0.5, np.arange(height + 1) - 0.5
    mesh = ax.pcolormesh(
        *edges, skills, cmap="RdBu", vmin=-1.25 * reach, vmax=1.25 * reach, ec="white", lw=0.5
    )
    is_numbered = width <= _MOST_NUMBERED
    for (row, column), skill in np.ndenumerate(skills):
        if not np.isnan(skill):
            mark = ("▲" if skill > 0 else "▼") * bool(card.sure[row, column])
            number = f"{skill:+.{1 if abs(skill) < 10 else 0}f}".replace("-", "\N{MINUS SIGN}") * is_numbered
            colour, size = "white" if abs(skill) > 0.75 * reach else "black", "small" if width < 50 else 5
            ax.text(
                column, row, f"{mark} {number}".strip(), ha="center", va="center", color=colour, size=size
            )
    if not is_numbered:
        ax.figure.colorbar(mesh, ax=ax, label="skill, %", extend="both", fraction=0.04, pad=0.02)
    ticks = range(0, width, -(-width // _MOST_TICKS))
    labels = [literal(card.columns[tick], 20) for tick in ticks]
    is_crowded = len(labels) * max(map(len, labels)) > 60
    ax.set_xticks(ticks, labels, rotation=40 * is_crowded, ha="right" if is_crowded else "center")
    ax.set_yticks(range(height), [literal(row, 48) for row in card.rows])
    ax.set(ylim=(height - 0.5, -0.5), xlabel=literal(card.along))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    loss = f" in {literal(card.scores[0], 24)}" * (len(card.scores) == 1)
    sure = f"; ▲▼ sure at {100 * card.level:g}%" * bool(card.sure.any())
    set_title(
        ax,
        card.group,
        f"{literal(card.model, 30)} against {literal(card.baseline, 30)}: skill{loss}, %{sure}",
    )
    return ax
