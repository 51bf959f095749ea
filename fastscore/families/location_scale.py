"""Terms shared by the families of the form loc + scale Z. Scale 0 is an atom at loc."""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, all_lanes, fma, stay_a_call, where
from fastscore.families.formulas import Formulas, term
from fastscore.special.elementary import INF, SMALLEST_NORMAL, log, log_unchecked


@outline
def _extreme_z(y: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    stay_a_call()
    # Halving first saves a difference that overflows. The scale may be -0.0.
    halved = 2.0 * ((0.5 * y - 0.5 * loc) / abs(scale))
    return where(
        scale == 0.0, where(y < loc, -INF, INF), where(abs(y - loc) < INF, (y - loc) / scale, halved)
    )


@inline
def is_ordinary(z: Lanes) -> bool:
    """Whether every z is finite, which rules out atoms and overflow."""
    return all_lanes(abs(z) < INF)


@inline
def z(y: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """(y - loc)/scale. At an atom it is inf, which makes the CDF continuous from the right."""
    standardized = (y - loc) / scale
    return standardized if is_ordinary(standardized) else _extreme_z(y, loc, scale)


@inline
def atom(y: Lanes, loc: Lanes, scale: Lanes) -> Mask:
    return (scale == 0.0) & (y == loc)


@inline
def log_distance(y: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    """log |z|, also where z overflows."""
    gap = abs(y - loc)
    return where(gap < INF, log(gap), log(abs(0.5 * y - 0.5 * loc)) + 0.6931471805599453) - log(scale)


@inline
def crps(y: Lanes, loc: Lanes, scale: Lanes, z: Lanes, standard_excess: Lanes) -> Lanes:
    """From the CRPS of Z at z, less |z|."""
    result = scale * (abs(z) + standard_excess)
    return result if is_ordinary(z) else where(abs(z) < INF, result, abs(y - loc))


@outline
def _extreme_logpdf(y: Lanes, loc: Lanes, scale: Lanes, standard_logpdf: Lanes) -> Lanes:
    return where(scale == 0.0, where(y == loc, 0.0, -INF), standard_logpdf - log(scale))


@inline
def logpdf(y: Lanes, loc: Lanes, scale: Lanes, standard_logpdf: Lanes) -> Lanes:
    usual = scale >= SMALLEST_NORMAL
    result = standard_logpdf - log_unchecked(scale)
    return (
        result if all_lanes(usual) else where(usual, result, _extreme_logpdf(y, loc, scale, standard_logpdf))
    )


@inline
def quantile(loc: Lanes, scale: Lanes, standard_quantile: Lanes) -> Lanes:
    return where(scale == 0.0, loc, fma(scale, standard_quantile, loc))


@inline
def shortfall(loc: Lanes, scale: Lanes, standard_shortfall: Lanes) -> Lanes:
    return quantile(loc, scale, standard_shortfall)


@inline
def variance(scale: Lanes, standard_variance: Lanes) -> Lanes:
    return where(scale == 0.0, 0.0, scale * (scale * standard_variance))


@outline
def _atom_or(atom: Mask, limit: Lanes, elsewhere: Lanes) -> Lanes:
    stay_a_call()
    return where(atom, limit, elsewhere)


@inline
def _at_atom(z: Lanes, atom: Mask, limit: Lanes, elsewhere: Lanes) -> Lanes:
    return elsewhere if is_ordinary(z) else _atom_or(atom, limit, elsewhere)


# A family adds cdf, log_cdf, log_sf, mean and the formulas named standard_*.
LOCATION_SCALE = Formulas(
    z,
    atom,
    crps,
    logpdf,
    quantile,
    shortfall,
    variance,
    cdf_left=term(_at_atom, limit=0.0, elsewhere="cdf"),
    log_cdf_left=term(_at_atom, limit=-INF, elsewhere="log_cdf"),
    log_sf_left=term(_at_atom, limit=0.0, elsewhere="log_sf"),
)
