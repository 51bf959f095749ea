"""Put each group's models in order, and gather every figure of them and of their pairs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.calls.comparison.case_means import CaseMeans
from fastscore.calls.comparison.contest import Columns, Contest, Settings
from fastscore.calls.comparison.fields import Field
from fastscore.scoring.pooled import Pooled
from fastscore.stats.comparison.skill import skill_of, wild_losses
from fastscore.stats.inputs import Floats

NONE_SHARED, FEW_SHARED = "no case is shared by all models", "few cases are shared by all models"
_NO_SKILL = "a skill needs shared cases on which the mean losses are finite and above 0"
# If all models share under this part of the median model's cases, their means there rank nothing.
_FEW = 0.1


class Wild(NamedTuple):
    """A model whose losses in some `cells` dwarf its rivals'. The worst is `cell`, by so many `times`."""

    times: float
    group: int
    score: str
    model: int
    cell: int
    cells: int


class Standings(NamedTuple):
    """Columns of models by groups and of pairs by groups. A pair has its better ranked model first."""

    models: Columns
    pairs: Columns
    wild: list[Wild]


def standings_of(
    cells: CaseMeans,
    field: Field,
    score: str,
    settings: Settings,
    baseline: int | None,
    signed: NDArray[np.bool_],
) -> Standings:
    """On a loss. `signed` marks the field's groups in which it can be negative, and so has no ratios."""
    contest, shared = Contest(cells, field, score, settings), field.shared_by_all()
    models, pairs = contest.means(shared), contest.pair_columns()
    own_cases = np.add.reduceat(field.scored * cells.cases[field.rows], field.bounds[:-1], axis=1)
    by_pairs = models["cases"][0] < _FEW * np.median(own_cases, axis=0)
    notes = [np.where(models["cases"] > 0, np.where(by_pairs, FEW_SHARED, ""), NONE_SHARED)]
    wins = pairs.pop("wins")
    if settings.kernel:
        for columns in (contest.intervals(shared, signed), contest.confidence_sets(shared)):
            notes.append(columns.pop("note"))
            models |= columns
    else:
        wins = cells.duels.wins(score, field.groups, *(field.entrants[each] for each in contest.pairs))
    wins = _square(contest, wins, 1 - wins)
    with np.errstate(invalid="ignore"):
        models["win_rate"] = np.nansum(wins, axis=1) / np.count_nonzero(~np.isnan(wins), axis=1)

    skills, tame, wild = _relative_skills(contest, field, score, signed)
    relative = cells.pooled.get(score, Pooled(score)).value(np.where(np.isinf(skills), np.nan, skills))
    ratios: Columns = {"relative_skill": relative}
    for place in np.flatnonzero(field.entrants == baseline).tolist():
        tested = _square(contest, pairs["pvalue"], pairs["pvalue"])[:, place] if settings.kernel else None
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios |= contest.skills(place, tested) | {"scaled_skill": relative / relative[place]}
    undefined = ~np.all(
        [np.isfinite(own) for name, own in ratios.items() if not name.startswith("skill_")], 0
    )
    met = (_square(contest, pairs["cases"], pairs["cases"]) > 0).any(axis=1)
    notes.append(np.where(undefined & met & ~signed, _NO_SKILL, ""))
    models |= {name: np.where(np.isfinite(own) & ~signed, own, np.nan) for name, own in ratios.items()}

    first = np.where(by_pairs, np.where(signed, -models["win_rate"], tame), models["mean"])
    rank = np.lexsort((models["relative_skill"], first), axis=0).argsort(axis=0)
    models |= {"rank": rank, "note": _joined(notes)}
    return Standings(models, _in_order(pairs, contest, field, rank), wild)


def _square(contest: Contest, upper: Floats, lower: Floats) -> Floats:
    """Figures of pairs as models x rivals x groups, given those of each pair's first and second model."""
    a, b = contest.pairs
    square = np.full((len(contest.totals), len(contest.totals), upper.shape[1]), np.nan)
    square[a, b], square[b, a] = upper, lower
    return square


def _relative_skills(
    contest: Contest, field: Field, score: str, signed: NDArray[np.bool_]
) -> tuple[Floats, Floats, list[Wild]]:
    """The relative skills; those to which no rival's wild loss contributes; and these losses."""
    skills = np.full((2, len(field.entrants), len(field.groups)), np.nan)
    wild: list[Wild] = []
    # A ratio of mean losses is a ratio of totals, so whole cells can stand in for their cases.
    totals = np.where(field.scored, contest.totals, np.nan).T
    excess = wild_losses(totals, field.bounds)
    for place in np.flatnonzero(~signed).tolist():
        own = slice(*field.bounds[place : place + 2])
        skills[:, :, place] = skill_of(totals[own])
        if excess[own].any():
            skills[1, :, place] = skill_of(totals[own], excess[own] > 0)
            wild += _named(excess[own], totals[own], field, place, score)
    return skills[0], skills[1], wild


def _named(excess: Floats, totals: Floats, field: Field, place: int, score: str) -> Iterator[Wild]:
    ragged = np.isnan(totals).any()
    for model in np.flatnonzero(excess.any(axis=0)):
        worst = int(np.argmax(np.where(excess[:, model] > 0, totals[:, model], 0.0)))
        # Where all share every case, a model that is bad throughout misleads no one.
        if ragged or 2 * totals[worst, model] > totals[:, model].sum():
            cell, count = field.rows[field.bounds[place] + worst], np.count_nonzero(excess[:, model])
            yield Wild(
                excess[worst, model], field.groups[place], score, field.entrants[model], cell, int(count)
            )


def _in_order(pairs: Columns, contest: Contest, field: Field, rank: NDArray[np.intp]) -> Columns:
    a, b = contest.pairs
    swapped = rank[a] > rank[b]
    negated = {"difference": "difference", "statistic": "statistic", "lower": "upper", "upper": "lower"}
    turned = {
        name: np.where(swapped, 0.0 - pairs[other], pairs[name])
        for name, other in negated.items()
        if name in pairs
    }
    first, second = field.entrants[a, None], field.entrants[b, None]
    return (
        pairs
        | turned
        | {
            "model_a": np.where(swapped, second, first),
            "model_b": np.where(swapped, first, second),
            "rank": np.minimum(rank[a], rank[b]) * len(rank) + np.maximum(rank[a], rank[b]),
        }
    )


def _joined(notes: list[NDArray[Any]]) -> NDArray[Any]:
    joined = np.full(notes[0].shape, "", object)
    for place in zip(*np.nonzero(np.any([own != "" for own in notes], axis=0)), strict=True):
        joined[place] = "; ".join(dict.fromkeys(str(own[place]) for own in notes if own[place]))
    return joined
