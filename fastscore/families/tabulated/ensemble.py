import dataclasses
import functools
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from fastscore.families.domains import ANY_NUMBER, FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast, Model
from fastscore.families.parameters import Parameter, Values, parameter, setting
from fastscore.families.prepared import prepared, shared_sample
from fastscore.families.tabulated.ensemble_rows import EQUAL_WEIGHTS
from fastscore.families.tabulated.ensemble_shared import SHARED, Sample, prepare
from fastscore.families.tabulated.ensemble_weighted import WEIGHTED
from fastscore.families.tabulated.member_axes import on_one_axis
from fastscore.families.transforms import transformed
from fastscore.special.elementary import INF

# Up to this size, sorting a shared ensemble anew in each row costs no more than searching it.
_SMALL = 16


class Ensemble(Forecast):
    """The empirical distribution of `members`, or of loc + scale members, with optional relative `weights`.

    With m members in order, CRPS = (2/m) sum (x_i - y)(1{x_i > y} - (i - 1/2)/m) (Laio and Tamea 2007).
    The fair CRPS (Ferro 2014) has (i - 1)/(m - 1) in place of the last fraction. A missing member makes
    the row missing, unless `skip_missing`.

    Members run along the last axis of an array, or along `axis`. `member_id` names their dimension in a
    DataArray, and the column of their labels in a long table. Several axes or dimensions, such as a sampler's
    chains and draws, make one ensemble.

    Args:
        members: a list in each row, or one 1-D array that all rows share.
        weights: the members' relative weights; by default equal.

    Examples:
        >>> import fastscore as fs
        >>> fs.Ensemble(members=[[1, 10], [3, 30]], axis=0).mean()
        array([ 2., 20.])
    """

    members: Values = parameter(ANY_NUMBER, vector=True, padding=INF, stretches=False, sorted_for="ordered")
    weights: Values = parameter(NON_NEGATIVE, vector=True, default=None)
    skip_missing: bool = setting(default=False)
    loc: Values = parameter(FINITE, default=0.0)
    scale: Values = parameter(NON_NEGATIVE, default=1.0)
    member_id: str | Sequence[str] | None = setting(default=None)
    axis: int | Sequence[int] | None = setting(default=None)

    default_scores = ("crps", "pit")
    advice: ClassVar = dict.fromkeys(
        ("log_score", "logpdf", "pdf"), "An ensemble has no density: use crps, or smooth it with fs.KDE"
    )

    def check(self) -> None:
        if not isinstance(self.skip_missing, bool | np.bool_):
            raise ValueError(f"skip_missing must be True or False, not {self.skip_missing!r}")
        if self.axis is not None or self.member_id is not None:
            self._given.update(on_one_axis(self.members, self.weights, self.axis, self.member_id), axis=None)

    def model(self) -> Model:
        if self._shared is None:
            return self._row_by_row()
        arguments = self.arguments()
        return Model(
            SHARED, {"sample": (None, self._shared), "loc": arguments["loc"], "scale": arguments["scale"]}
        )

    def transformed_model(self, transform: str) -> Model:
        formulas, arguments = self._row_by_row()
        return Model(transformed(formulas, "members", transform), arguments)

    def _row_by_row(self) -> Model:
        arguments = self.arguments()
        if self.skip_missing:
            for name in {"members", "weights"} & arguments.keys():
                arguments[name] = _skipping(self.parameters[name]), self.given[name]
        return Model(EQUAL_WEIGHTS if self.weights is None else WEIGHTED, arguments)

    @functools.cached_property
    def _shared(self) -> Sample | None:
        """The tables of a large, ordinary ensemble that all rows share. Any other is judged row by row."""
        members = shared_sample(self.members)
        if members is None or len(members) <= _SMALL:
            return None
        weights = np.ones(len(members)) if self.weights is None else shared_sample(self.weights)
        if weights is None or weights.shape != members.shape:
            return None
        if self.skip_missing:
            present = ~np.isnan(members) & ~np.isnan(weights)
            members, weights = members[present], weights[present]
        ordinary = (np.abs(members) < 1e300).all() and ((weights >= 0) & (weights < INF)).all()
        # The tables of the fair CRPS would cancel if one member had nearly all the weight.
        is_spread = ordinary and weights.max(initial=0) < 0.99 * weights.sum()
        return prepared(self, prepare, members, weights) if is_spread else None


@functools.cache
def _skipping(declared: Parameter) -> Parameter:
    return dataclasses.replace(declared, skips_missing=True)
