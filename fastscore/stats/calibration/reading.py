"""What the shape of a PIT histogram suggests, in numbers and in words."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri, owens_t

from fastscore.stats.calibration.batteries import Battery
from fastscore.stats.calibration.histograms import PitHistogram

SIGNIFICANT = 0.05
# A bias in standard deviations, or a log ratio of spreads, that is too small to name however certain it is.
_NEGLIGIBLE = 0.05
# Beyond this bias the PITs crowd into one end, where they say little about the spread.
_BIAS_THAT_HIDES_SPREAD = 1.5
_SLIGHT_SHARE = 0.02
_NO_FAULT = "No clear sign of miscalibration."


def bias_and_spread(linear: float, quadratic: float) -> tuple[float, float]:
    """The normal scores N(bias, spread^2) whose PITs have these means of the first two smooth components.

    A bias alone also moves the PIT's variance; this undoes that. Unlike the scores' own mean and variance,
    the two exist for discrete forecasts and when some outcomes were ruled out. If every PIT is at one end,
    the bias is infinite and the spread unknown.
    """
    mean = 0.5 + linear / math.sqrt(12)
    if min(mean, 1 - mean) < 1e-9:
        return math.copysign(math.inf, linear), math.nan
    # With h = Phi^-1(E u) and a = (1 + 2 spread^2)^(-1/2), E u (1 - u) is twice Owen's T(h, a).
    h, target = ndtri(mean), (1 - quadratic / math.sqrt(5)) / 12
    if target >= owens_t(h, 1.0):
        return h, 0.0
    if target <= 1e-15:
        return math.copysign(math.inf, h) if h else 0.0, math.inf
    a = brentq(lambda a: owens_t(h, a) - target, 0.0, 1.0, xtol=1e-300)
    spread = math.sqrt((1 / a**2 - 1) / 2)
    return h * math.hypot(1, spread), spread


def hint(battery: Battery, histogram: PitHistogram, bias: float, spread: float, ruled_out: bool) -> str:
    """A reading of the evidence. Other faults can give the same histogram, so it is only ever a hint."""
    if math.isnan(battery.pvalue):
        return f"Not tested: {battery.note}."
    rejected = battery.pvalue < SIGNIFICANT
    findings = _faults(histogram, bias, spread) if rejected else []
    if ruled_out:
        findings.append("overconfident (outcomes happened that it ruled out)")
    if battery["correlogram"].pvalue < SIGNIFICANT and (rejected or battery.horizon > 1):
        findings.append("serially dependent (past errors could improve it)")
    if rejected and not findings:
        if histogram.misplaced < _SLIGHT_SHARE:
            return (
                f"Looks nearly right outside the far tails: {histogram.misplaced:.1%} of rows are misplaced."
            )
        findings.append("wrong in shape (skew or tails)")
    return f"Looks {', and '.join(findings)}." if findings else _NO_FAULT


def with_crossing(hint: str) -> str:
    """The hint for forecasts whose quantiles cross, which the PIT does not show: it puts them in order."""
    return "Has crossing quantiles." if hint == _NO_FAULT else f"Has crossing quantiles. {hint}"


def _faults(histogram: PitHistogram, bias: float, spread: float) -> list[str]:
    # About two standard errors of either measure.
    noise = 2 / math.sqrt(np.fmin.reduce(histogram.effective_n, initial=histogram.n))
    faults = []
    if abs(bias) > max(_NEGLIGIBLE, noise * spread) or math.isinf(bias):
        faults.append(f"biased (outcomes lie {'above' if bias > 0 else 'below'} the forecasts)")
    limit = math.exp(max(_NEGLIGIBLE, 0.9 * noise))
    if abs(bias) < _BIAS_THAT_HIDES_SPREAD * math.hypot(1, spread) or spread == math.inf:
        if spread > limit:
            faults.append("too narrow (too many outcomes in the tails)")
        elif spread < 1 / limit:
            faults.append("too wide (too many outcomes near the centre)")
    return faults
