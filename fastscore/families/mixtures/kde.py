import functools
import math
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma, where
from fastscore.errors import unknown
from fastscore.families.domains import FINITE, NON_NEGATIVE, POSITIVE
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Rule, term
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.mixtures import bandwidth, crps, shapes, split, sums
from fastscore.families.mixtures.components import smoothed
from fastscore.families.mixtures.shared.epanechnikov import EPANECHNIKOV, epanechnikov_tables
from fastscore.families.mixtures.shared.gaussian import GAUSSIAN, gaussian_tables
from fastscore.families.mixtures.shared.sample import distances, in_order
from fastscore.families.mixtures.shared.search import search_in
from fastscore.families.parameters import Column, Values, parameter, setting
from fastscore.families.prepared import prepared, shared_sample
from fastscore.families.shortfall import from_overhang
from fastscore.families.sorting import sort
from fastscore.special.elementary import INF


@inline
def scaled_crps(y: Lanes, loc: Lanes, scale: Lanes, z: Lanes, standard_crps: Lanes) -> Lanes:
    return where(abs(z) < INF, scale * standard_crps, abs(y - loc))


@inline
def mean(loc: Lanes, scale: Lanes, standard_mean: Lanes) -> Lanes:
    return fma(scale, standard_mean, loc)


_KDE = LOCATION_SCALE.extended(
    mean,
    split.cdf,
    x="z",
    crps=scaled_crps,
    standard_shortfall=term(from_overhang, quantile="standard_quantile"),
)
_PER_ROW = _KDE.extended(
    *(sums.split, sums.beyond, crps.pivot, crps.baseline, bandwidth.deviation),
    points="sample",
    spread="deviation",
    bandwidth=bandwidth.rule_of_thumb,
    mixture=smoothed,
    tie=1.0,
    standard_logpdf=sums.log_density,
    standard_crps=crps.crps,
    standard_quantile=sums.quantile,
    standard_mean=sums.mean,
    standard_variance=sums.variance,
    log_cdf=term(sums.log_tail, direction=-1.0),
    log_sf=term(sums.log_tail, direction=1.0),
    rules=[
        Rule(
            bandwidth.has_spread,
            "give a bandwidth: an automatic one needs a sample with some spread",
            shows=("sample",),
            needed_by="bandwidth",
        )
    ],
)
_ROBUST = _PER_ROW.extended(points=term(sort, items="sample"), spread=bandwidth.robust_deviation)
_SHARED = {
    kernel: _KDE.extended(rules=(), **formulas.named)
    for kernel, formulas in (("gaussian", GAUSSIAN), ("epanechnikov", EPANECHNIKOV))
}
_TABLES = {"gaussian": gaussian_tables, "epanechnikov": epanechnikov_tables}

_WORTH_TABLES = 64  # a smaller shared sample is summed directly
_TABLE_RANGE = 1e280  # larger numbers, or bandwidths below its inverse, would overflow in the tables


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) or (isinstance(value, np.ndarray) and not value.shape)


@np.errstate(over="ignore")
def _variance(ordered: NDArray[np.float64], width: float, kernel: str) -> float:
    own = 1.0 if kernel == "gaussian" else shapes.COMPACT_VARIANCE
    return float(np.var(ordered - ordered[len(ordered) // 2]) + own * width * width)


def _prepare(sample: NDArray[np.float64], rule: str | float, kernel: str) -> dict[str, Any]:
    """The arguments that replace a shared sample. Where tables cannot, a sample for the direct sums.

    A faulty sample is cut down to values that fail in the same way, so that it is refused quickly.
    """
    direct = KDE.parameters["sample"]
    if not np.isfinite(sample).all():
        return {"sample": (direct, np.unique(sample[~np.isfinite(sample)]))}
    if abs(sample).max() > _TABLE_RANGE:
        return {"sample": (direct, sample.copy())}
    ordered = np.sort(sample)
    width = bandwidth.of_shared(ordered, rule, kernel) if isinstance(rule, str) else rule
    if not 1 / _TABLE_RANGE < width < _TABLE_RANGE:
        return {"sample": (direct, ordered if 0 < width < math.inf else ordered[:2])}
    shared = in_order(ordered, width)
    tables = _TABLES[kernel](shared) | {
        "distances": lambda: distances(shared),
        "ranks": lambda: search_in(shared.below),
        "standard_mean": lambda: float(np.mean(ordered)),
        "standard_variance": lambda: _variance(ordered, width, kernel),
    }
    return {name: (None, functools.cache(build)) for name, build in tables.items()}


class KDE(Forecast):
    """A kernel density estimate: loc + scale (e + bandwidth T), with e from `sample` and T from `kernel`.

    `kernel` is "gaussian" or "epanechnikov", whose bandwidth is its half-width. `bandwidth` is a number, a
    column, "normal_reference" (1.06 sd m^(-1/5); 2.345 in place of 1.06 for Epanechnikov's kernel) or
    "robust" (min(sd, IQR/1.34) in place of sd). The CRPS is that of a mixture, in closed form
    (Grimit, Gneiting, Berrocal and Johnson 2006). `member_id` names the column that tells a sample's values
    apart in a long table.

    Args:
        sample: a list in each row, or one 1-D array that all rows share.
        loc, scale: they move and stretch the whole density, so the bandwidth is in the sample's units.

    Examples:
        >>> import fastscore as fs
        >>> fs.KDE(sample=[-1, 0, 4], bandwidth=0.5, loc=[0, 10]).mean().round(2)
        array([ 1., 11.])
    """

    sample: Values = parameter(FINITE, vector=True, padding=math.inf, paired_for="baseline")
    bandwidth: Values = parameter(POSITIVE, default="normal_reference", words=("normal_reference", "robust"))
    kernel: Literal["gaussian", "epanechnikov"] = setting(default="gaussian")
    loc: Values = parameter(FINITE, default=0.0)
    scale: Values = parameter(NON_NEGATIVE, default=1.0)
    member_id: str | Column | None = setting(default=None)

    formulas = _PER_ROW

    def check(self) -> None:
        if not isinstance(self.kernel, str) or self.kernel not in bandwidth.FACTORS:
            raise unknown("kernel", str(self.kernel), bandwidth.FACTORS, "KDE")
        if self.bandwidth is None:  # it would be read as missing in every row
            raise TypeError("KDE: leave bandwidth= out for the automatic one, in place of passing None")

    def model(self) -> Model:
        arguments = self.arguments()
        rule = None if "bandwidth" in arguments else self.bandwidth
        sample = shared_sample(self.sample)
        if sample is not None and len(sample) >= _WORTH_TABLES and (rule or _is_number(self.bandwidth)):
            tables = prepared(self, _prepare, sample, rule or float(self.bandwidth), self.kernel)
            if "sample" not in tables:
                return Model(_SHARED[self.kernel], {n: arguments[n] for n in ("loc", "scale")} | tables)
            arguments |= tables
        arguments["compact"] = (None, self.kernel == "epanechnikov")
        arguments["factor"] = (None, bandwidth.FACTORS[self.kernel])
        return Model(_ROBUST if rule == "robust" else _PER_ROW, arguments)
