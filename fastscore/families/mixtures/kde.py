import math
from typing import Literal

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma, where
from fastscore.errors import unknown
from fastscore.families.domains import FINITE, NON_NEGATIVE, POSITIVE
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Rule, term
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.mixtures import bandwidth, crps, split, sums
from fastscore.families.mixtures.components import smoothed
from fastscore.families.parameters import Column, Values, parameter, setting
from fastscore.families.sorting import sort
from fastscore.special.elementary import INF


@inline
def scaled_crps(y: Lanes, loc: Lanes, scale: Lanes, z: Lanes, standard_crps: Lanes) -> Lanes:
    return where(abs(z) < INF, scale * standard_crps, abs(y - loc))


@inline
def mean(loc: Lanes, scale: Lanes, standard_mean: Lanes) -> Lanes:
    return fma(scale, standard_mean, loc)


_KDE = LOCATION_SCALE.extended(mean, split.cdf, x="z", crps=scaled_crps)
_PER_ROW = _KDE.extended(
    *(sums.split, crps.pivot, crps.baseline, bandwidth.deviation),
    points="sample",
    spread="deviation",
    bandwidth=bandwidth.rule_of_thumb,
    mixture=smoothed,
    tie=INF,
    standard_logpdf=sums.log_density,
    standard_crps=crps.crps,
    standard_quantile=sums.quantile,
    standard_mean=sums.mean,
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


class KDE(Forecast):
    """A kernel density estimate: loc + scale (e + bandwidth T), with e from `sample` and T from `kernel`.

    `kernel` is "gaussian" or "epanechnikov", whose bandwidth is its half-width. `bandwidth` is a number, a
    column, "normal_reference" (1.06 sd m^(-1/5); 2.345 in place of 1.06 for Epanechnikov's kernel) or
    "robust" (min(sd, IQR/1.34) in place of sd). The CRPS is that of a mixture, in closed form
    (Grimit, Gneiting, Berrocal and Johnson 2006). `member_id` names the column that tells a sample's values
    apart in a long table.
    """

    sample: Values = parameter(FINITE, vector=True, padding=math.inf)
    bandwidth: Values = parameter(POSITIVE, default="normal_reference", words=("normal_reference", "robust"))
    kernel: Literal["gaussian", "epanechnikov"] = setting(default="gaussian")
    loc: Values = parameter(FINITE, default=0.0)
    scale: Values = parameter(NON_NEGATIVE, default=1.0)
    member_id: str | Column | None = setting(default=None)

    formulas = _PER_ROW

    def check(self) -> None:
        if not isinstance(self.kernel, str) or self.kernel not in bandwidth.FACTORS:
            raise unknown("kernel", str(self.kernel), bandwidth.FACTORS, "KDE")

    def model(self) -> Model:
        arguments = self.arguments()
        robust = "bandwidth" not in arguments and self.bandwidth == "robust"
        arguments["compact"] = (None, self.kernel == "epanechnikov")
        arguments["factor"] = (None, bandwidth.FACTORS[self.kernel])
        return Model(_ROBUST if robust else _PER_ROW, arguments)
