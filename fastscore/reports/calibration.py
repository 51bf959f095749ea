"""In words: what is miscalibrated."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fastscore.plots.groups import label
from fastscore.reports.study import Entry
from fastscore.reports.wording import Finding, counted, listed, percent, pvalue
from fastscore.stats.calibration.histograms import misplaced_share
from fastscore.stats.calibration.reading import SIGNIFICANT
from fastscore.stats.comparison.multiplicity import holm

_MOST_TOLD, _MOST_FAULTS = 6, 4


def _misplaced(entry: Entry) -> float:
    return round(misplaced_share(np.array(entry.row["pit_histogram"])), 12)


def worst_first(entries: Sequence[Entry]) -> list[Entry]:
    """Those with a histogram. A small group's is rough by chance, so failed tests come before size."""
    drawable = [entry for entry in entries if entry.row.get("pit_histogram")]

    def rank(entry: Entry) -> tuple[int, float]:
        failures = sum(_pvalue(entry) < level for level in (SIGNIFICANT, SIGNIFICANT / len(drawable)))
        return -failures, -_misplaced(entry)

    return sorted(drawable, key=rank)


def calibration_findings(entries: Sequence[Entry]) -> Iterator[Finding]:
    entries = worst_first(entries)
    if not entries:
        return
    if not any(entry.diagnosis for entry in entries):
        yield _untested(entries)
    elif len(entries) <= _MOST_TOLD:
        yield from map(_reading, entries)
    else:
        yield from _tally(entries)


def _pvalue(entry: Entry) -> float:
    return entry.diagnosis.battery.pvalue if entry.diagnosis and entry.diagnosis.battery else math.nan


def _wrong_bin(entry: Entry) -> str:
    return f"{percent(_misplaced(entry))} of rows are in the wrong PIT bin"


def _reading(entry: Entry) -> Finding:
    hint, p = entry.diagnosis.hint if entry.diagnosis else "Not tested.", _pvalue(entry)
    claim = f"{label(entry.key)}: {hint[0].lower()}{hint[1:]}" if entry.key else hint
    if entry.diagnosis is None or math.isnan(p):
        return Finding(claim)
    # The PIT histogram of an event or of a few quantiles hardly shows their faults.
    has_bins = not (entry.diagnosis.corp or entry.diagnosis.coverage)
    return Finding(claim, f"{_wrong_bin(entry)}; {pvalue(p, 'p')}." if has_bins else f"{pvalue(p, 'p')}.")


def _tally(entries: Sequence[Entry]) -> Iterator[Finding]:
    pvalues = np.array([_pvalue(entry) for entry in entries])
    if tested := int(np.count_nonzero(~np.isnan(pvalues))):
        failed = [entry for entry, p in zip(entries, holm(pvalues), strict=True) if p < SIGNIFICANT]
        yield Finding(
            f"{len(failed) or 'None'} of {tested:,} tested groups "
            f"{'is' if len(failed) < 2 else 'are'} clearly miscalibrated.",
            f"That is after Holm's adjustment. Without it, tests reject {np.sum(pvalues < SIGNIFICANT):,} "
            "at the 5% level.",
        )
        faults = defaultdict(list)
        for entry in failed:
            words = entry.diagnosis.faults if entry.diagnosis else ()
            faults[", ".join(words) or "slightly off, or in no simple way"].append(label(entry.key))
        for words_used, names in sorted(faults.items(), key=lambda item: -len(item[1]))[:_MOST_FAULTS]:
            yield Finding(f"Read as {words_used}:", f"{listed(names)}.")
    if untested := [entry for entry in entries if math.isnan(_pvalue(entry))]:
        yield Finding(f"{counted(len(untested), 'group')} could not be tested.", "The table below says why.")


def _untested(entries: Sequence[Entry]) -> Finding:
    worst = entries[0]
    n, bins = worst.row["n"], len(worst.row["pit_histogram"])
    # Each bin's share misses by the mean absolute value of a normal error.
    chance = min(math.sqrt((bins - 1) / (2 * math.pi * n)), 1 - 1 / bins)
    name = f"{label(worst.key)} is furthest from a flat histogram: " if len(entries) > 1 else ""
    return Finding(
        f"{name}{_wrong_bin(worst)}.",
        f"Chance alone gives about {percent(chance)} in {counted(n, 'independent row')}. This is untested: "
        "tests need a time and a horizon.",
    )
