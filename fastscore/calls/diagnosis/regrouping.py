"""Diagnoses of regions and of several models."""

import operator
from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce

import pyarrow as pa

from fastscore.calls.diagnosis.reduction import Sums
from fastscore.calls.diagnosis.result import Diagnosis
from fastscore.calls.diagnosis.sharpness import Sharpness
from fastscore.calls.models import MODEL, under_model
from fastscore.columns.grouping import Regroup


def regrouped(sums: Sums, regroup: Regroup) -> Sums:
    return Sums(
        sums.by_group.regrouped(regroup),
        Sharpness({percent: one.regrouped(regroup) for percent, one in sums.sharpness.summaries.items()}),
        {name: one.regrouped(regroup) for name, one in sums.keyed.items()},
        sums.members,
    )


def under_models(diagnoses: Mapping[str, Diagnosis]) -> Diagnosis:
    """One diagnosis whose first group column names the model."""
    named = sorted(diagnoses.items())  # as the summary's rows will be
    parts = [one for _, one in named]
    intervals = dict.fromkeys(name for one in parts for name in one._sharpness)
    sizes = [len(one.groups) for one in parts]
    sharpness = {
        name: pa.chunked_array(
            [
                one._sharpness[name].combine_chunks() if name in one._sharpness else pa.nulls(size, "float64")
                for one, size in zip(parts, sizes, strict=True)
            ]
        )
        for name in intervals
    }
    return Diagnosis(
        reduce(operator.add, (one.summary.regrouped(partial(under_model, name)) for name, one in named)),
        sharpness,
        [replace(group, key={MODEL: name, **group.key}) for name, one in named for group in one.groups],
        parts[0].seed,
        parts[0].repeats,
        score_notes=list(dict.fromkeys(note for one in parts for note in one._more_score_notes)),
        test_notes=list(dict.fromkeys(note for one in parts for note in one._more_test_notes)),
    )
