"""In words: which model is ahead, by how much, and how sure that is."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from fastscore.calls.comparison import Comparison
from fastscore.plots.groups import label, rows_of
from fastscore.reports.standings import Standing, model_name
from fastscore.reports.study import Entry, Study
from fastscore.reports.wording import Finding, against, counted, listed, number, percent, pvalue

MOST_TOLD = 4  # groups that each get a finding of their own
_MOST_LEADERS = 5


def tested_ranking(comparison: Comparison, by_score: Mapping[str, Sequence[Standing]]) -> Iterator[Finding]:
    """The first score decides. The others are told in full for one group, and else where they disagree."""
    (score, standings), *others = by_score.items()
    groups = len({label(row) for row in rows_of(comparison.table.select(comparison.by))}) or 1
    if len(standings) > MOST_TOLD:
        yield from _tally(standings)
    else:
        yield from (_verdict(standing, comparison) for standing in standings)
    if unranked := groups - len(standings):
        place = f" in {counted(unranked, 'group')}" if comparison.by else ""
        yield Finding(
            f"The models cannot be ranked{place} by {score}.",
            "That takes two or more that forecast the same case.",
        )
    leaders = {label(standing.key): standing.leader for standing in standings}
    for other, own in others:
        if not comparison.by:
            yield from (_verdict(standing, comparison) for standing in own)
        elif differing := [label(s.key) for s in own if leaders.get(label(s.key), s.leader) != s.leader]:
            yield Finding(
                f"{other} puts another model first in {counted(len(differing), 'group')}:",
                f"{listed(differing)}.",
            )


def _verdict(standing: Standing, comparison: Comparison) -> Finding:
    first, second = standing.ranked[:2]
    pair, score, leader, rival = standing.pair, standing.score, standing.leader, standing.runner_up
    place = f"{label(standing.key)}: " if standing.key else ""
    if standing.by_pairs:
        evidence = [
            "Too few cases are shared by all models, so they are ranked on those that each pair shares.",
            f"These two share {counted(pair['cases'], 'case')}.",
        ]
    else:
        means = against(first["mean"], second["mean"])
        evidence = [f"Mean {score} {means}, on {counted(first['cases'], 'shared case')}."]
        if standing.is_tied:
            verdict = "are level on" if math.isfinite(first["mean"]) else "cannot be ranked by their infinite"
            return Finding(f"{place}{leader} and {rival} {verdict} {score}.", evidence[0])
        if pair["cases"] != first["cases"]:
            evidence.append(f"The test uses all {pair['cases']:,} that these two share.")

    claim = f"{place}{leader} is ahead of {rival} on {score}"
    if standing.gain < 0:
        claim += ", but behind on all the cases that the two share"
    elif math.isfinite(standing.gain):
        claim += f" by {number(standing.gain, 3) if standing.share is None else percent(standing.share)}"
    if standing.pvalue is None:
        claim += "; the advantage cannot be tested"
        evidence.append(f"No test: {pair['note'] or 'that takes a time and a horizon, or a unit'}.")
    else:
        if standing.gain >= 0:
            claim += ", and the advantage is clear" if standing.is_clear else ", but that could be chance"
        interval = f"{number(-pair['upper'], 3)} to {number(-pair['lower'], 3)}"
        adjusted = ", adjusted for all pairs" if len(standing.ranked) > 2 else ""
        evidence.append(
            f"The advantage is {number(standing.gain, 3)} ({100 * comparison.settings.level:g}% interval "
            f"{interval}; {pvalue(standing.pvalue, 'p')}{adjusted})."
        )
    if len(standing.ranked) > 2:
        if not standing.by_pairs and (best := [model_name(row) for row in standing.ranked if row["in_set"]]):
            level = 100 * (1 - comparison.settings.alpha)
            evidence.append(f"The {level:g}% confidence set for the best model: {listed(best)}.")
        last = standing.ranked[-1]
        mean = "" if standing.by_pairs else f", at {number(last['mean'])}"
        evidence.append(f"Last is {model_name(last)}{mean}.")
    return Finding(f"{claim}.", " ".join(evidence))


def _tally(standings: Sequence[Standing]) -> Iterator[Finding]:
    wins = defaultdict(list)
    for standing in standings:
        if not standing.is_tied:
            wins[standing.leader].append(standing)
    score, alpha = standings[0].score, standings[0].alpha
    for leader, own in sorted(wins.items(), key=lambda item: -len(item[1]))[:_MOST_LEADERS]:
        shares = [standing.share for standing in own if standing.share is not None]
        gaps = [s.gain if s.by_pairs else s.ranked[1]["mean"] - s.ranked[0]["mean"] for s in own]
        size = percent(median(shares)) if len(shares) == len(own) else number(median(gaps), 3)
        yield Finding(
            f"{leader} is ahead on {score} in {len(own):,} of {len(standings):,} groups, "
            f"and clearly so in {sum(standing.is_clear for standing in own) or 'none'}.",
            f"Its median advantage over the next model there is {size}.",
        )
    if tied := sum(standing.is_tied for standing in standings):
        yield Finding(f"The best two are level on {score} in {counted(tied, 'group')}.")
    yield Finding(
        "",
        f"Clear means p < {alpha:g} within the group, so between equal models chance alone would give a "
        f"clear advantage in up to {100 * alpha:g}% of groups.",
    )


def untested_ranking(study: Study) -> Iterator[Finding]:
    """What the means alone allow one to say."""
    if study.model and not study.scores:
        yield Finding("The models are not ranked.", "That takes a loss that all have: name one in scores=.")
    if not study.scores or not study.entries:
        return
    score = study.scores[0]
    ranked = sorted((e for e in study.entries if e.row[score] is not None), key=lambda e: e.row[score])
    if study.model and len({label(entry.key, [study.model]) for entry in ranked}) > 1:
        yield from _lowest_means(ranked, study.model, score)
    elif len(ranked) == 1:
        yield Finding(f"The mean {score} is {number(ranked[0].row[score])}.", "Lower is better.")
    elif ranked:
        low, high = (f"{number(entry.row[score])} ({label(entry.key)})" for entry in (ranked[0], ranked[-1]))
        yield Finding(
            f"The mean {score} runs from {low} to {high}.",
            "Lower is better. These are groups, each with cases of its own; to test rivals on the same "
            "cases, name their column as the model.",
        )


def _lowest_means(ranked: Sequence[Entry], model: str, score: str) -> Iterator[Finding]:
    groups = defaultdict(list)
    for entry in ranked:
        groups[label(entry.key, [name for name in entry.key if name != model])].append(entry)
    # Different numbers of rows prove that the cases differ, and then the means say little about the models.
    alike = {
        name: own for name, own in groups.items() if len(own) > 1 and len({e.row["n"] for e in own}) == 1
    }
    leads = {name: own[:2] for name, own in alike.items() if own[0].row[score] < own[1].row[score]}
    if len(groups) <= MOST_TOLD:
        for name, (first, second) in leads.items():
            yield Finding(
                f"{name and f'{name}: '}{label(first.key, [model])} has the lowest mean {score}.",
                f"It is {against(first.row[score], second.row[score])} for {label(second.key, [model])}.",
            )
    else:
        wins = Counter(label(first.key, [model]) for first, _ in leads.values())
        for name, count in wins.most_common(_MOST_LEADERS):
            yield Finding(f"{name} has the lowest mean {score} in {count:,} of {len(groups):,} groups.")
    for count, reason in [
        (len(groups) - len(alike), "The models were scored on different cases"),
        (len(alike) - len(leads), f"The best two are level on {score}"),
    ]:
        if count:
            yield Finding(
                f"{reason}{f' in {count:,} of the groups' if len(groups) > 1 else ''}, so none is ahead."
            )
    yield Finding(
        "", "Each mean is over the model's own rows. A test on shared cases needs a time and a horizon."
    )
