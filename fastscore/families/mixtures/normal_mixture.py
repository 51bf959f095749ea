import functools
from numbers import Real

import numpy as np

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, splat, where
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Formulas, Rule, term
from fastscore.families.items import same_length
from fastscore.families.mixtures import crps, split, sums
from fastscore.families.mixtures.components import Mixture, component, equally_weighted, weighted
from fastscore.families.parameters import Values, parameter
from fastscore.families.prepared import prepared, shared_sample
from fastscore.families.shortfall import from_overhang
from fastscore.special.elementary import log


@inline
def has_weight(mixture: Mixture) -> Mask:
    return mixture.total > 0.0


@inline
def atom_weight(y: Lanes, mixture: Mixture) -> Lanes:
    result = 0.0
    for position in range(mixture.centres.size):
        centre, width, weight = component(mixture, position)
        result += where((width == 0.0) & (y == centre), weight, 0.0)
    return result


@inline
def logpdf(mixture: Mixture, atom_weight: Lanes, log_density: Lanes) -> Lanes:
    return where(atom_weight > 0.0, log(atom_weight / mixture.total), log_density)


@inline
def split_left(y: Lanes, mixture: Mixture, atom_weight: Lanes, split: split.Split) -> split.Split:
    return sums.split(y, mixture, splat(-1.0)) if any_lane(atom_weight > 0.0) else split


_EQUAL = Formulas(
    *(atom_weight, logpdf, split_left, split.cdf, crps.pivot, crps.baseline, crps.crps),
    *(sums.log_density, sums.split, sums.mean, sums.variance, sums.beyond, sums.quantile),
    mixture=equally_weighted,
    shortfall=from_overhang,
    x="y",
    tie=1.0,
    log_cdf=term(sums.log_tail, direction=-1.0),
    log_sf=term(sums.log_tail, direction=1.0),
    cdf_left=term("cdf", split="split_left"),
    log_cdf_left=term("log_cdf", split="split_left", tie=-1.0),
    log_sf_left=term("log_sf", split="split_left", tie=-1.0),
    rules=[
        Rule(
            term(same_length, first="loc", second="scale"),
            "loc and scale must have as many items",
            shows=("loc", "scale"),
        )
    ],
)
_WEIGHTED = _EQUAL.extended(
    mixture=weighted,
    rules=[
        Rule(
            term(same_length, first="loc", second="weights"),
            "loc and weights must have as many items",
            shows=("loc", "weights"),
        ),
        Rule(has_weight, "some weight must be above 0", shows=("weights",)),
    ],
)


class NormalMixture(Forecast):
    """A mixture of normal distributions, with a list of means, standard deviations and weights in each row.

    `weights` are relative, and equal if left out. A single `scale` serves all components; scale 0 is an atom.
    With A(m, s) = E|N(m, s^2)| (Grimit, Gneiting, Berrocal and Johnson 2006),

        CRPS = sum w_i A(y - loc_i, scale_i) - sum w_i w_j A(loc_i - loc_j, hypot(scale_i, scale_j))/2.

    Args:
        loc, scale: the components' means and standard deviations, along the last axis.
        weights: the components' relative weights.

    Examples:
        >>> import fastscore as fs
        >>> regimes = fs.NormalMixture(loc=[0.1, -0.5], scale=[0.8, 2.5], weights=[9, 1])
        >>> print(f"{regimes.mean():.2f}")
        0.04
    """

    loc: Values = parameter(FINITE, vector=True, paired_for="baseline")
    scale: Values = parameter(NON_NEGATIVE, vector=True, padding=1.0)
    weights: Values = parameter(NON_NEGATIVE, vector=True, default=None)

    formulas = _EQUAL

    def model(self) -> Model:
        arguments = self.arguments()
        weights = 1.0 if self.weights is None else self.weights
        given = (shared_sample([v] if isinstance(v, Real) else v) for v in (self.loc, self.scale, weights))
        lists = [values for values in given if values is not None]
        sizes = {len(values) for values in lists} - {1}
        if len(lists) == 3 and len(sizes) == 1 and max(sizes) >= crps.LONG:  # all rows share the pair sum
            baseline = functools.partial(prepared, self, crps.shared_baseline, *np.broadcast_arrays(*lists))
            arguments["baseline"] = (None, baseline)
        return Model(_EQUAL if self.weights is None else _WEIGHTED, arguments)
