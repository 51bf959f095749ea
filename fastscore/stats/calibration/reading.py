"""What the evidence against a forecast suggests, in words. Other faults can look the same."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastscore.stats.calibration.batteries import Battery
from fastscore.stats.calibration.correlograms import Correlogram
from fastscore.stats.calibration.levels import QuantileCoverage
from fastscore.stats.calibration.shapes import Shape, Tails, bias_and_spread, normal_skew

SIGNIFICANT = 0.05
# A bias in standard deviations, a log ratio of spreads or an autocorrelation that is too small to name.
NEGLIGIBLE = 0.05
# Tails are named only if their share is off by this factor.
_TAIL_FACTOR = 1.15
# Beyond this bias the PITs crowd into one end, where they say little about anything else.
_BIAS_THAT_HIDES_SHAPE = 1.5
# From this bias on, one far tail fills up whatever the spread.
_LARGE_BIAS = 0.5
# How many standard errors a fault needs. The second applies if the tests reject and none has the first.
_SURE, _LIKELY = 2.5, 1.5
_NO_FAULT = "No clear sign of miscalibration."


class Fault(NamedTuple):
    """It reads as "looks too wide (too many outcomes near the centre)"."""

    word: str
    evidence: str
    verb: str = "looks"


class Noise(NamedTuple):
    """The standard errors of the mean normal score, and of the means of the first three components."""

    z: float
    bias: float
    spread: float
    skew: float


RULED_OUT = Fault("overconfident", "outcomes happened that it ruled out")
_DEPENDENT = Fault("serially dependent", "past errors could improve it")


def faults_of(battery: Battery, find: Callable[[float], list[Fault]]) -> list[Fault]:
    """The faults behind a rejection. `find` gives those that reach some number of standard errors."""
    if not battery.pvalue < SIGNIFICANT:
        return []
    correlogram = battery["correlogram"]
    if (
        correlogram.pvalue * len(battery.parts) < SIGNIFICANT
        and largest_autocorrelation(battery) > NEGLIGIBLE
    ):
        return [*find(_SURE), _DEPENDENT]
    return find(_SURE) or find(_LIKELY)


def largest_autocorrelation(battery: Battery) -> float:
    """Beyond the overlap."""
    correlogram = battery["correlogram"]
    if not isinstance(correlogram, Correlogram):
        return math.nan
    return float(np.fmax.reduce(np.abs(correlogram.acf[:, battery.horizon - 1 :]), None, initial=np.nan))


def hint(battery: Battery, faults: Sequence[Fault], sizes: str, is_slight: bool) -> str:
    """`sizes` stand in for the faults where there is no test, or no fault to name."""
    sentences = []
    for verb in dict.fromkeys(fault.verb for fault in faults):
        own = (f"{fault.word} ({fault.evidence})" for fault in faults if fault.verb == verb)
        sentences.append(f"{verb.capitalize()} {', and '.join(own)}.")
    if math.isnan(battery.pvalue):
        return " ".join([f"Not tested: {battery.note}.", f"For what it is worth, {sizes}.", *sentences])
    if sentences or battery.pvalue >= SIGNIFICANT:
        return " ".join(sentences) or _NO_FAULT
    return (
        f"Looks {'nearly right outside the far tails' if is_slight else 'wrong in no simple way'}: {sizes}."
    )


def with_crossing(hint: str) -> str:
    """The hint for forecasts whose quantiles cross, which the PIT does not show: it puts them in order."""
    return "Has crossing quantiles." if hint == _NO_FAULT else f"Has crossing quantiles. {hint}"


def percent(share: float) -> str:
    return f"{100 * share:.{2 if share < 0.1 else 3}g}%"


def shape_faults(shape: Shape, noise: Noise, errors: float) -> list[Fault]:
    """The faults that reach so many standard `errors`.

    Heavy tails crowd the PIT's centre, and skew shifts it. So tails and skew are read first, as what the
    centre's own bias and spread leave unexplained, and a spread is wrong only if centre and whole agree.
    """
    centre = centre_bias, centre_spread = bias_and_spread(*shape.components[:2])
    hidden = not abs(centre_bias) < _BIAS_THAT_HIDES_SHAPE * math.hypot(1, centre_spread)
    limit = math.exp(max(NEGLIGIBLE, 0.8 * errors * noise.spread * shape.blur))
    skew = weight = 0.0
    faults, tails = [], shape.tails
    if not hidden and 0 < centre_spread < math.inf:
        skew = _skew(shape, centre, max(NEGLIGIBLE, errors * noise.skew))
        weight = _tail_weight(shape, shape.bulk or centre, errors * noise.spread, limit)
    if tails and weight:
        # Skew by itself fills one tail and empties the other.
        both_full = tails.below > tails.levels[0] / 2 and tails.above > tails.levels[1] / 2
        if not skew or (weight > 0 and both_full):
            faults.append(Fault(f"tails too {'thin' if weight > 0 else 'heavy'}", _in_words(tails), "has"))
    if skew:
        faults.append(Fault("skewed", f"the outcomes' {'upper' if skew > 0 else 'lower'} tail is longer"))

    # Where only the bulk is measured, skew passes for some bias and spread.
    margin = NEGLIGIBLE if shape.exact else max(NEGLIGIBLE, abs(skew))
    bias_error = noise.z if shape.exact else max(noise.z, noise.bias * centre_spread)
    if abs(shape.bias) > max(margin, errors * bias_error) or (hidden and not shape.exact):
        faults.append(Fault("biased", f"outcomes lie {'above' if shape.bias > 0 else 'below'} the forecasts"))
    if shape.exact or not hidden or centre_spread == math.inf:
        spreads = [shape.spread, centre_spread] if shape.exact and not hidden else [shape.spread]
        limit = max(limit, math.exp(margin))
        # Narrowing is bad advice while too many outcomes are in the tails, unless a bias puts them there.
        full = tails and tails.below + tails.above > sum(tails.levels) and abs(centre_bias) < _LARGE_BIAS
        if weight >= 0 and all(spread > limit for spread in spreads):
            faults.append(Fault("too narrow", "too many outcomes in the tails"))
        elif weight <= 0 and not full and all(spread < 1 / limit for spread in spreads):
            faults.append(Fault("too wide", "too many outcomes near the centre"))
    return faults


def _skew(shape: Shape, centre: tuple[float, float], least: float) -> float:
    """The cubic component that the centre leaves unexplained, or 0 if it is below the `least` to name."""
    skew = shape.components[2] - normal_skew(*centre)
    if shape.exact:
        return skew if abs(skew) > least else 0.0
    # Jumps blur the PIT, which by itself leaves some of a bias's cubic component unexplained.
    is_clear = skew * shape.components[2] > 0 and min(abs(skew), abs(shape.components[2])) > least
    return skew if is_clear and abs(centre[0]) < _LARGE_BIAS else 0.0


def _tail_weight(shape: Shape, bulk: tuple[float, float], reach: float, limit: float) -> int:
    """1 if the outcomes' tails are heavier than the forecast's, -1 if lighter, and 0 if that is not clear.

    A share must be `reach` standard deviations of one row away from what the bulk implies.
    """
    if shape.tails is None or not (math.isfinite(bulk[0]) and 0 < bulk[1] < math.inf):
        return 0

    def leeway(share: float) -> float:
        return max((_TAIL_FACTOR - 1) * share, reach * math.sqrt(max(share * (1 - share), 0.0)))

    far, ideal = shape.tails.below + shape.tails.above, sum(shape.tails.levels)
    expected = shape.tails.expected(*bulk)
    least = ideal - leeway(ideal) if shape.tails.resolved else ideal + leeway(ideal)
    has_outliers = shape.exact and shape.spread > limit * max(bulk[1], 1.0)
    if has_outliers or (far - leeway(far) > expected and far > least):
        return 1
    return -int(far < min(expected - leeway(expected), ideal))


def _in_words(tails: Tails) -> str:
    low, high = 100 * tails.levels[0], 100 * (1 - tails.levels[1])
    below, above = percent(tails.below), percent(tails.above)
    return f"{below} of outcomes lie below the {low:g}% quantile, and {above} above the {high:g}%"


def level_in_words(coverage: QuantileCoverage, place: int) -> str:
    level, share = coverage.levels[place], coverage.nearest[place]
    side, share = ("below", share) if level <= 0.5 else ("above", 1 - share)
    return f"{percent(share)} of outcomes lie {side} the {100 * level:g}% quantile"


def level_faults(shape: Shape, noise: Noise, coverage: QuantileCoverage, errors: float) -> list[Fault]:
    """`shape_faults` for quantile forecasts. Levels on one side of the median show no spread or skew."""
    levels = coverage.levels
    if levels[0] < 0.5 < levels[-1]:
        return shape_faults(shape, noise, errors)
    place = int(np.argmin(coverage.pvalues))
    level, share = levels[place], coverage.nearest[place]
    rare, seen = (level, share) if level <= 0.5 else (1 - level, 1 - share)
    if not coverage.pvalues[place] < SIGNIFICANT or abs(seen / rare - 1) < NEGLIGIBLE:
        return []
    if rare > 0.25:
        return [Fault("biased", level_in_words(coverage, place))]
    return [Fault(f"tails too {'thin' if seen > rare else 'heavy'}", level_in_words(coverage, place), "has")]
