"""The scores as array functions. Each takes the outcomes first, and gives one value a row.

Arguments broadcast as in NumPy. Missing rows are NaN, or null if `y` is an Arrow array.
"""

import math
from collections.abc import Sequence
from typing import Any, Unpack

from fastscore.families.brier import MOST_EDGES, rps_at
from fastscore.families.domains import ANY_NUMBER, SMALLEST, Domain
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.options import Options, takes_options
from fastscore.families.parameters import Values, point
from fastscore.scoring.arrays import apply_score

_INNER = point(Domain(SMALLEST, math.nextafter(1, 0), "above 0 and below 1"))


@takes_options
def crps(y: Values, forecast: Forecast, *, fair: bool = False, **options: Unpack[Options]) -> Any:
    """The continuous ranked probability score (Matheson and Winkler 1976), in the outcome's units.

    With F the forecast's CDF, it is the integral of (F(x) - 1{y <= x})^2 over x.

    Args:
        y, forecast: the outcomes, and their forecast.
        fair: for an ensemble, remove the bias that comes of its size (Ferro 2014).

    Examples:
        >>> import fastscore as fs
        >>> fs.crps([0, 2], fs.Normal(loc=0, scale=1)).round(3)
        array([0.234, 1.453])
    """
    return apply_score("crps_fair" if fair else "crps", y, forecast, **options)


@takes_options
def log_score(y: Values, forecast: Forecast, **options: Unpack[Options]) -> Any:
    """Minus the natural log of the density at y, or of the mass where y is an atom (Good 1952).

    Args:
        y, forecast: the outcomes, and their forecast.

    Examples:
        >>> import fastscore as fs
        >>> fs.log_score([0, 2], fs.Normal(loc=0, scale=1)).round(3)
        array([0.919, 2.919])
    """
    return apply_score("log_score", y, forecast, **options)


@takes_options
def pit(
    y: Values, forecast: Forecast, *, seed: int | None = None, key: Values = None, **options: Unpack[Options]
) -> Any:
    """The probability integral transform: F(y), or a uniform draw from [F(y-), F(y)] where F jumps.

    It is uniform if the forecast is calibrated (Dawid 1984).

    Args:
        y, forecast: the outcomes, and their forecast.
        seed: makes the draws repeatable. A row's draw then depends only on this and on its key.
        key: an array, or a list of arrays, that identifies each row. By default it is the row's position.

    Examples:
        >>> import fastscore as fs
        >>> fs.pit([0, 2], fs.Normal(loc=0, scale=1)).round(3)
        array([0.5  , 0.977])
    """
    return apply_score("pit", y, forecast, seed=seed, key=key, **options)


@takes_options
def brier(
    y: Values,
    forecast: Forecast,
    *,
    above: Values = None,
    below: Values = None,
    fair: bool = False,
    **options: Unpack[Options],
) -> Any:
    """The Brier score (Brier 1950): (p - y)^2 for an event, and the sum of these over categories or bins.

    Args:
        above, below: with one of these, the event is y > above or y < below, for any family with a CDF.
        fair: for an ensemble of m members, subtract p(1 - p)/(m - 1) (Ferro 2014).

    Examples:
        >>> import fastscore as fs
        >>> fs.brier([0, 5], fs.Ensemble(members=[1, 2, 3, 4]), above=3)
        array([0.0625, 0.5625])
    """
    if above is None and below is None:
        return apply_score("brier", y, forecast, **options)
    if above is not None and below is not None:
        raise ValueError("brier takes one threshold, above= or below=")
    side, threshold = ("below", below) if above is None else ("at_most", above)
    formula = f"brier_fair_{side}" if fair else f"brier_{side}"
    return apply_score(formula, y, forecast, {"threshold": (point(ANY_NUMBER), threshold)}, **options)


@takes_options
def rps(
    y: Values,
    forecast: Forecast,
    *,
    edges: Sequence[Values] | None = None,
    fair: bool = False,
    **options: Unpack[Options],
) -> Any:
    """The ranked probability score (Epstein 1969): the sum of the Brier scores of the cumulative events.

    Args:
        edges: for any family with a CDF, the edges that divide the classes, each a number or an array of
            rows. The events are y < edge.
        fair: for an ensemble, sum the fair Brier scores.

    Examples:
        >>> import fastscore as fs
        >>> fs.rps([0, 5], fs.Ensemble(members=[1, 2, 3, 4]), edges=[2, 3])
        array([0.8125, 0.3125])
    """
    if edges is None:
        return apply_score("rps", y, forecast, **options)
    if len(edges) not in range(1, MOST_EDGES + 1):
        raise ValueError(f"rps takes from 1 to {MOST_EDGES} edges, not {len(edges):,}")
    named = {f"edge {number}": (point(ANY_NUMBER), edge) for number, edge in enumerate(edges)}
    formula = term("rps", rps=rps_at([term("on_scale", threshold=name) for name in named], fair))
    return apply_score(formula, y, forecast, named, **options)


@takes_options
def wis(y: Values, forecast: Forecast, **options: Unpack[Options]) -> Any:
    """The weighted interval score (Bracher, Ray, Gneiting and Reich 2021): twice the mean pinball loss.

    Args:
        y, forecast: the outcomes, and their `Quantiles`.

    Examples:
        >>> import fastscore as fs
        >>> fs.wis([0, 3], fs.Quantiles(values=[-1, 0, 1], levels=[0.25, 0.5, 0.75])).round(3)
        array([0.333, 2.667])
    """
    return apply_score("wis", y, forecast, **options)


@takes_options
def dispersion(y: Values, forecast: Forecast, **options: Unpack[Options]) -> Any:
    """The part of the WIS, or of an ensemble's CRPS, that is due to the forecast's width.

    It is the score of the most favourable outcome. With `overprediction` and `underprediction` it sums to the
    score.

    Args:
        y, forecast: the outcomes, and their `Quantiles` or `Ensemble`.

    Examples:
        >>> import fastscore as fs
        >>> fs.dispersion([0, 5], fs.Ensemble(members=[1, 2, 3, 4])).round(3)
        array([0.375, 0.375])
    """
    return apply_score("dispersion", y, forecast, **options)


@takes_options
def overprediction(y: Values, forecast: Forecast, **options: Unpack[Options]) -> Any:
    """The part of the WIS, or of an ensemble's CRPS, that is due to a forecast above the outcome.

    Args:
        y, forecast: the outcomes, and their `Quantiles` or `Ensemble`.

    Examples:
        >>> import fastscore as fs
        >>> fs.overprediction([0, 5], fs.Ensemble(members=[1, 2, 3, 4])).round(3)
        array([1.5, 0. ])
    """
    return apply_score("overprediction", y, forecast, **options)


@takes_options
def underprediction(y: Values, forecast: Forecast, **options: Unpack[Options]) -> Any:
    """The part of the WIS, or of an ensemble's CRPS, that is due to a forecast below the outcome.

    Args:
        y, forecast: the outcomes, and their `Quantiles` or `Ensemble`.

    Examples:
        >>> import fastscore as fs
        >>> fs.underprediction([0, 5], fs.Ensemble(members=[1, 2, 3, 4])).round(3)
        array([0. , 1.5])
    """
    return apply_score("underprediction", y, forecast, **options)


@takes_options
def squared_error(y: Values, forecast: Forecast, **options: Unpack[Options]) -> Any:
    """The squared error of the forecast's mean, (y - mean)^2.

    Args:
        y, forecast: the outcomes, and their forecast. A row whose forecast has no mean is invalid.

    Examples:
        >>> import fastscore as fs
        >>> fs.squared_error([0, 3], fs.Normal(loc=1, scale=1))
        array([1., 4.])
    """
    return apply_score("squared_error", y, forecast, **options)


@takes_options
def dss(y: Values, forecast: Forecast, **options: Unpack[Options]) -> Any:
    """The score of Dawid and Sebastiani (1999): (y - mean)^2/variance + log variance.

    Args:
        y, forecast: the outcomes, and their forecast. A row whose variance is 0 is invalid.

    Examples:
        >>> import fastscore as fs
        >>> fs.dss([0, 2], fs.Normal(loc=0, scale=1))
        array([0., 4.])
    """
    return apply_score("dss", y, forecast, **options)


@takes_options
def absolute_error(y: Values, forecast: Forecast, **options: Unpack[Options]) -> Any:
    """The absolute error of the forecast's median, |y - median|.

    Args:
        y, forecast: the outcomes, and their forecast.

    Examples:
        >>> import fastscore as fs
        >>> fs.absolute_error([0, 3], fs.Normal(loc=1, scale=1)).round(2)
        array([1., 2.])
    """
    return apply_score("absolute_error", y, forecast, **options)


@takes_options
def twcrps(
    y: Values,
    forecast: Forecast,
    *,
    lower: Values = None,
    upper: Values = None,
    fair: bool = False,
    **options: Unpack[Options],
) -> Any:
    """The threshold-weighted CRPS (Gneiting and Ranjan 2011): the CRPS integral from `lower` to `upper`.

    Args:
        y, forecast: the outcomes, and their forecast.
        lower, upper: the region's ends, which must be fixed before y is known. Either may be left out.
        fair: for an ensemble, remove the bias that comes of its size.

    Examples:
        >>> import fastscore as fs
        >>> fs.twcrps([0, 5], fs.Ensemble(members=[1, 2, 3, 4]), lower=3).round(4)
        array([0.0625, 1.5625])
    """
    return _regional("twcrps_fair" if fair else "twcrps", y, forecast, lower, upper, options)


@takes_options
def censored_likelihood(
    y: Values, forecast: Forecast, *, lower: Values = None, upper: Values = None, **options: Unpack[Options]
) -> Any:
    """The log score if lower < y < upper, and otherwise minus the log probability of missing that region.

    It is proper, which a weighted log score is not (Diks, Panchenko and van Dijk 2011).

    Args:
        y, forecast: the outcomes, and their forecast.
        lower, upper: the region's ends, which must be fixed before y is known. Either may be left out.

    Examples:
        >>> import fastscore as fs
        >>> fs.censored_likelihood([-3, 1], fs.Normal(loc=0, scale=1), upper=-2).round(3)
        array([5.419, 0.023])
    """
    return _regional("censored_likelihood", y, forecast, lower, upper, options)


@takes_options
def conditional_likelihood(
    y: Values, forecast: Forecast, *, lower: Values = None, upper: Values = None, **options: Unpack[Options]
) -> Any:
    """The log score of the forecast given that lower < y < upper, and 0 for an outcome elsewhere.

    It judges the shape within the region, and ignores how likely the forecast makes the region (Diks,
    Panchenko and van Dijk 2011).

    Args:
        y, forecast: the outcomes, and their forecast.
        lower, upper: the region's ends, which must be fixed before y is known. Either may be left out.

    Examples:
        >>> import fastscore as fs
        >>> fs.conditional_likelihood([-3, 1], fs.Normal(loc=0, scale=1), upper=-2).round(3)
        array([1.636, 0.   ])
    """
    return _regional("conditional_likelihood", y, forecast, lower, upper, options)


def _regional(
    score: str, y: Values, forecast: Forecast, lower: Values, upper: Values, options: Options
) -> Any:
    region = {
        "region_start": (point(ANY_NUMBER), -math.inf if lower is None else lower),
        "region_end": (point(ANY_NUMBER), math.inf if upper is None else upper),
    }
    return apply_score(score, y, forecast, region, **options)


@takes_options
def pinball(y: Values, forecast: Forecast, level: Values, **options: Unpack[Options]) -> Any:
    """The pinball loss of the forecast's quantile q, (1{y < q} - level)(q - y) (Koenker and Bassett 1978).

    Args:
        y, forecast: the outcomes, and their forecast.
        level: the quantile's level, such as 0.05.

    Examples:
        >>> import fastscore as fs
        >>> fs.pinball([-3, 0], fs.Normal(loc=0, scale=1), 0.05).round(3)
        array([1.287, 0.082])
    """
    return apply_score("pinball", y, forecast, {"level": (_INNER, level)}, **options)


@takes_options
def fz(y: Values, forecast: Forecast, level: Values, **options: Unpack[Options]) -> Any:
    """The joint loss of the value at risk and the expected shortfall (Patton, Ziegel and Chen 2019).

    With the quantile v and the lower shortfall e at level a, it is

        -1{y <= v} (v - y)/(a e) + v/e + log(-e) - 1.

    Of the losses of Fissler and Ziegel (2016), this is the one whose differences do not depend on the unit.

    Args:
        y: The outcomes, as returns: a loss is negative.
        forecast: Their forecast. A row whose shortfall is not below 0 is invalid.
        level: The probability of the tail, such as 0.025.

    Examples:
        >>> import fastscore as fs
        >>> fs.fz([0.5, -3.0], fs.Normal(loc=0, scale=1), 0.025).round(2)
        array([ 0.69, 18.48])
    """
    return apply_score("fz", y, forecast, {"level": (_INNER, level)}, **options)


def _interval(formula: str, y: Values, forecast: Forecast, share: Values, options: Options) -> Any:
    return apply_score(formula, y, forecast, {"coverage_level": (_INNER, share)}, **options)


@takes_options
def coverage(y: Values, forecast: Forecast, level: Values, **options: Unpack[Options]) -> Any:
    """1 where the forecast's central interval holds y, ends included, and 0 elsewhere.

    Args:
        y, forecast: the outcomes, and their forecast.
        level: the interval's probability, such as 0.9.

    Examples:
        >>> import fastscore as fs
        >>> fs.coverage([1, 2], fs.Normal(loc=0, scale=1), 0.9)
        array([1., 0.])
    """
    return _interval("coverage", y, forecast, level, options)


@takes_options
def width(y: Values, forecast: Forecast, level: Values, **options: Unpack[Options]) -> Any:
    """The width of the forecast's central interval, which measures its sharpness.

    Args:
        y, forecast: the outcomes, and their forecast. A row without an outcome has no width.
        level: the interval's probability, such as 0.9.

    Examples:
        >>> import fastscore as fs
        >>> fs.width(0, fs.Normal(loc=0, scale=[1, 2]), 0.9).round(2)
        array([3.29, 6.58])
    """
    return _interval("width", y, forecast, level, options)


@takes_options
def interval_score(y: Values, forecast: Forecast, level: Values, **options: Unpack[Options]) -> Any:
    """The interval score of the forecast's central interval (Gneiting and Raftery 2007).

    It is the interval's width, plus 2/(1 - level) times the outcome's distance from the interval.

    Args:
        y, forecast: the outcomes, and their forecast.
        level: the interval's probability, such as 0.9.

    Examples:
        >>> import fastscore as fs
        >>> fs.interval_score([1, 2], fs.Normal(loc=0, scale=1), 0.9).round(2)
        array([ 3.29, 10.39])
    """
    return _interval("interval_score", y, forecast, level, options)
