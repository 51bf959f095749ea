"""The textbook formulas in high precision, where their cancellations and overflows do no harm."""

from typing import Any, NamedTuple

import mpmath as mp
import numpy as np

from tests.special.precise import beta_tail, gamma_tail

INF, ZERO = mp.inf, mp.mpf(0)
NUDGE = mp.ldexp(1, -100)  # steps off the shapes at which a formula is 0/0


class Exact(NamedTuple):
    log_cdf: Any
    log_sf: Any
    logpdf: Any
    crps: Any
    mean: Any

    @property
    def cdf(self):
        return decay(-self.log_cdf)


def decay(x):
    """e^-x, without the huge exponents that slow mpmath down."""
    return mp.exp(-x) if x < 1e6 else ZERO


def complement(log_tail):
    return mp.log(-mp.expm1(log_tail)) if log_tail > -1 else mp.log1p(-decay(-log_tail))


def tails(log_tail, is_lower):
    pair = log_tail, complement(log_tail)
    return pair if is_lower else pair[::-1]


def normal_log_tail(z):
    z = abs(z)
    return mp.log(mp.ncdf(-z)) if z < 1e20 else -z * z / 2 - mp.log(z * mp.sqrt(2 * mp.pi))


def normal_cdf(z):
    tail = decay(-normal_log_tail(z))
    return tail if z < 0 else 1 - tail


def gamma_tails(a, x):
    tail, is_upper = gamma_tail(a, x) if 0 < x < 1e40 else (0, x > 0)
    return tails(mp.log(tail) if x < 1e40 else -x, not is_upper)


def beta_tails(a, b, x):
    tail, is_upper = beta_tail(a, b, x, 1 - x) if 0 < x < 1 else (0, x > 0)
    return tails(mp.log(tail), not is_upper)


def logistic(y, loc, scale):
    z = (y - loc) / scale
    log_cdf, log_sf = tails(-abs(z) - mp.log1p(decay(abs(z))), z < 0)
    return Exact(log_cdf, log_sf, log_cdf + log_sf - mp.log(scale), scale * (z - 2 * log_cdf - 1), loc)


def laplace(y, loc, scale):
    z = abs(y - loc) / scale
    return Exact(*tails(-z - mp.ln2, y < loc), -z - mp.log(2 * scale), scale * (z + decay(z) - 0.75), loc)


def two_piece_normal(y, loc, scale_left, scale_right):
    near, far = (scale_left, scale_right) if y < loc else (scale_right, scale_left)
    z, total = abs(y - loc) / near, near + far
    log_tail = mp.log(2 * near / total) + normal_log_tail(z)
    overshoot = 2 * near**2 / total * (decay(z * z / 2) / mp.sqrt(2 * mp.pi) - z * normal_cdf(-z))
    constant = 2 / mp.sqrt(mp.pi) * (mp.sqrt(2) * far * (far**2 - near**2) - near**3 - far**3) / total**2
    mean = loc + mp.sqrt(2 / mp.pi) * (scale_right - scale_left)
    logpdf = mp.log(2 / total / mp.sqrt(2 * mp.pi)) - z * z / 2
    return Exact(*tails(log_tail, y < loc), logpdf, near * z + 2 * overshoot + constant, mean)


def log_normal(y, meanlog, sdlog):
    mean = mp.exp(meanlog + sdlog**2 / 2)
    z = (mp.log(y) - meanlog) / sdlog if y > 0 else -INF
    crps = y * (2 * normal_cdf(z) - 1) - 2 * mean * (normal_cdf(z - sdlog) - normal_cdf(-sdlog / mp.sqrt(2)))
    logpdf = -z * z / 2 - mp.log(y * sdlog * mp.sqrt(2 * mp.pi)) if y > 0 else -INF
    return Exact(*tails(normal_log_tail(z), z < 0), logpdf, crps, mean)


def uniform(y, lower, upper):
    width = upper - lower
    inside = min(upper, max(lower, y))
    below, above = (inside - lower) / width, (upper - inside) / width
    logs = tails(mp.log(min(below, above)), below < above)
    crps = abs(y - inside) + width * (below**3 + above**3) / 3
    return Exact(*logs, -mp.log(width) if y == inside else -INF, crps, (lower + upper) / 2)


def reduced(z, shape):
    if shape == 0:
        return z
    return mp.log1p(shape * z) / shape if shape * z > -1 else INF * mp.sign(z)


def gpd(y, shape, loc, scale):
    z = (y - loc) / scale
    hazard = reduced(max(z, 0), shape)
    logpdf = -(1 + shape) * hazard - mp.log(scale) if z >= 0 and hazard < INF else -INF
    mean = loc + scale / (1 - shape) if shape < 1 else INF
    rest = 1 - shape or NUDGE
    crps = scale * (abs(z) + 1 / (2 - shape) - 2 * (1 - decay(rest * hazard)) / rest) if shape < 2 else INF
    return Exact(*tails(-hazard, False), logpdf, crps, mean)


def exponential(y, scale=None, rate=None):
    return gpd(y, ZERO, ZERO, scale or 1 / rate)


def gev(y, shape, loc, scale):
    z = (y - loc) / scale
    h = reduced(z, shape)
    t = decay(h) if h > -1e6 else INF
    log_sf = complement(-t) if h < 1e5 else -h
    logpdf = -(1 + shape) * h - t - mp.log(scale) if abs(h) < INF else -INF
    shape += NUDGE if shape in (0, 1) else 0
    mean = loc + scale * (mp.gamma(1 - shape) - 1) / shape if shape < 1 else INF
    if shape >= 2:
        return Exact(-t, log_sf, logpdf, INF, mean)
    t_nudged = decay(max(-1e5, reduced(z, shape)))
    whole = mp.gamma(1 - shape)
    lower = whole - (mp.gammainc(1 - shape, t_nudged) if t_nudged < 1e6 else 0)
    crps = (-z - 1 / shape) * (1 - 2 * decay(t_nudged)) - (2**shape * whole - 2 * lower) / shape
    return Exact(-t, log_sf, logpdf, scale * crps, mean)


def weibull(y, shape, scale):
    log_z = mp.log(max(y, 0) / scale)
    hazard = decay(-shape * log_z) if shape * log_z < 1e6 else INF
    log_cdf = complement(-hazard) if shape * log_z > -1e5 else shape * log_z
    logpdf = mp.log(shape / scale) + (shape - 1) * log_z - hazard if y > 0 else -INF
    mean = scale * mp.gamma(1 + 1 / shape)
    below = decay(-gamma_tails(1 + 1 / shape, hazard)[0]) if hazard < 1e6 else 1
    crps = y * (1 - 2 * decay(hazard)) + mean * (2 ** (-1 / shape) - 2 * below)
    return Exact(log_cdf, -hazard, logpdf, crps, mean)


def gamma(y, shape, loc, scale=None, rate=None):
    y, scale = y - loc, scale or 1 / rate
    x = y / scale
    logs = gamma_tails(shape, x)
    logpdf = (shape - 1) * mp.log(x) - x - mp.loggamma(shape) - mp.log(scale) if y > 0 else -INF
    front = y * decay(-logpdf)
    crps = (x - shape) * (2 * decay(-logs[0]) - 1) + 2 * front - 1 / mp.beta(0.5, shape)
    return Exact(*logs, logpdf, scale * crps, loc + shape * scale)


def beta(y, a, b, lower, upper):
    y, width = (y - lower) / (upper - lower), upper - lower
    logs, mean = beta_tails(a, b, y), a / (a + b)
    logpdf = (a - 1) * mp.log(y) + (b - 1) * mp.log1p(-y) - mp.log(mp.beta(a, b)) if 0 < y < 1 else -INF
    front = y * (1 - y) * decay(-logpdf) - mp.beta(2 * a, 2 * b) / mp.beta(a, b) ** 2
    crps = (y - mean) * (2 * decay(-logs[0]) - 1) + 2 * front / (a + b)
    return Exact(*logs, logpdf - mp.log(width), width * crps, lower + width * mean)


def two_piece_laplace(y, loc, scale_left, scale_right):
    near, total = scale_left if y < loc else scale_right, scale_left + scale_right
    z = abs(y - loc) / near
    crps = near * z + 2 * near**2 / total * (decay(z) - 1) + (scale_left**3 + scale_right**3) / total**2 / 2
    mean = loc + scale_right - scale_left
    return Exact(*tails(mp.log(near / total) - z, y < loc), -z - mp.log(total), crps, mean)


def on_log_scale(standard, at_zero, mean, mean_below):
    """With S the scale and Z standard, the others give E min(e^SZ, e^SZ'), E e^SZ and E[e^SZ; Z < z]."""

    def formulas(y, loclog, scalelog):
        unit, s = mp.exp(loclog), scalelog + NUDGE * (scalelog == 1)
        expected, least = unit * mean(s) if s < 1 else INF, unit * at_zero(s) if s < 2 else INF
        if y <= 0:
            return Exact(-INF, ZERO, -INF, least - y, expected)
        log = standard(mp.log(y), loclog, scalelog)
        below = mean_below(s, (mp.log(y) - loclog) / s) if s < 2 else 0
        crps = least + y * (2 * log.cdf - 1) - 2 * unit * below
        return Exact(log.log_cdf, log.log_sf, log.logpdf - mp.log(y), crps, expected)

    return formulas


def _logistic_mean_below(s, z):
    rate = -s if z > 0 else s
    share = decay(abs(z)) / (1 + decay(abs(z)))
    outer = (
        decay((1 + rate) * abs(z)) * (1 - share) * mp.hyp2f1(2, 1, 2 + rate, share) * (1 - share) / (1 + rate)
    )
    if s > 1 and z > 1e5:
        return 0
    return 1 / mp.sincpi(s) - outer if z > 0 else outer


def _laplace_mean_below(s, z):
    return 1 / (1 - s * s) - decay((1 - s) * z) / (2 - 2 * s) if z > 0 else decay(-(1 + s) * z) / (2 + 2 * s)


log_logistic = on_log_scale(
    logistic, lambda s: (1 - s) / mp.sincpi(s), lambda s: 1 / mp.sincpi(s), _logistic_mean_below
)
log_laplace = on_log_scale(
    laplace, lambda s: s / (4 - s * s) + 1 / (1 + s), lambda s: 1 / (1 - s * s), _laplace_mean_below
)


def ged(y, shape, loc, std):
    a = 1 / shape
    scale = std * mp.sqrt(mp.gamma(a) / mp.gamma(3 * a))
    t = (abs(y - loc) / scale) ** shape
    (inner, outer), size = gamma_tails(a, t), scale * mp.gamma(2 * a) / mp.gamma(a)
    beyond = size * decay(-gamma_tails(2 * a, t)[1]) + abs(y - loc) * decay(-inner)
    crps = beyond - size * decay(-beta_tails(a, 2 * a, mp.mpf(0.5))[0])
    return Exact(*tails(outer - mp.ln2, y < loc), -t - mp.log(2 * scale * mp.gamma(1 + a)), crps, loc)


def skewed_t(y, df, skew, loc, std):
    """Hansen's equations 10 to 13. The CRPS is E|X - y| less half of E|X - X'|."""
    c = 1 / (mp.beta(0.5, df / 2) * mp.sqrt(df - 2))
    a = 4 * skew * c * (df - 2) / (df - 1)
    b = mp.sqrt(1 + 3 * skew**2 - a * a)
    v = b * (y - loc) / std + a
    stretch = 1 + skew * mp.sign(v or 1)
    q = (v / stretch) ** 2 / (df - 2)
    tail, is_rest = beta_tail(df / 2, 0.5, 1 / (1 + q), q / (1 + q)) if q else (1, False)
    tail = stretch / 2 * (1 - tail if is_rest else tail)
    size = 2 * c * (df - 2) / (df - 1)  # the mean size of the symmetric t
    overhang = stretch**2 / 2 * size * (1 + q) ** ((1 - df) / 2) - abs(v) * tail
    halves = size * (2 * mp.beta(0.5, df - 0.5) / mp.beta(0.5, df / 2) - 1)  # the Gini mean of |T|
    half_gap = (1 + 3 * skew**2) / 2 * halves + (1 - skew**2) / 2 * size
    crps = std / b * (mp.sign(v or 1) * (v - a) + 2 * overhang - half_gap)
    return Exact(*tails(mp.log(tail), v < 0), mp.log(b * c / std) - (df + 1) / 2 * mp.log1p(q), crps, loc)


FORMULAS = {
    "Logistic": logistic,
    "Laplace": laplace,
    "TwoPieceNormal": two_piece_normal,
    "LogNormal": log_normal,
    "Exponential": exponential,
    "Uniform": uniform,
    "GPD": gpd,
    "GEV": gev,
    "Weibull": weibull,
    "Gamma": gamma,
    "Beta": beta,
    "TwoPieceLaplace": two_piece_laplace,
    "LogLogistic": log_logistic,
    "LogLaplace": log_laplace,
    "GED": ged,
    "SkewedT": skewed_t,
}


@mp.workdps(90)
def exact(family, y, parameters):
    """One `Exact` for each row."""
    return [
        FORMULAS[family](mp.mpf(point), **{name: mp.mpf(v[row]) for name, v in parameters.items()})
        for row, point in enumerate(y)
    ]


def _power_variance(order):
    order = order or NUDGE
    with mp.extradps(70):
        return (mp.gamma(1 + 2 * order) - mp.gamma(1 + order) ** 2) / order**2 if order > -0.5 else INF


def _log_scale_variance(loclog, s, inverse_moment):
    return mp.exp(2 * loclog) * (1 / inverse_moment(2 * s) - 1 / inverse_moment(s) ** 2) if s < 0.5 else INF


VARIANCES = {
    "Logistic": lambda loc, scale: (mp.pi * scale) ** 2 / 3,
    "Laplace": lambda loc, scale: 2 * scale**2,
    "TwoPieceNormal": lambda loc, scale_left, scale_right: (
        (scale_left**3 + scale_right**3) / (scale_left + scale_right)
        - 2 / mp.pi * (scale_right - scale_left) ** 2
    ),
    "LogNormal": lambda meanlog, sdlog: mp.expm1(sdlog**2) * mp.exp(2 * meanlog + sdlog**2),
    "Exponential": lambda scale=None, rate=None: (scale or 1 / rate) ** 2,
    "Uniform": lambda lower, upper: (upper - lower) ** 2 / 12,
    "GPD": lambda shape, loc, scale: (scale / (1 - shape)) ** 2 / (1 - 2 * shape) if shape < 0.5 else INF,
    "GEV": lambda shape, loc, scale: scale**2 * _power_variance(-shape),
    "Weibull": lambda shape, scale: (scale / shape) ** 2 * _power_variance(1 / shape),
    "Gamma": lambda shape, loc, scale=None, rate=None: shape * (scale or 1 / rate) ** 2,
    "Beta": lambda a, b, lower, upper: a * b * ((upper - lower) / (a + b)) ** 2 / (a + b + 1),
    "TwoPieceLaplace": lambda loc, scale_left, scale_right: scale_left**2 + scale_right**2,
    "LogLogistic": lambda loclog, scalelog: _log_scale_variance(loclog, scalelog, mp.sincpi),
    "LogLaplace": lambda loclog, scalelog: _log_scale_variance(loclog, scalelog, lambda s: 1 - s * s),
    "GED": lambda shape, loc, std: std**2,
    "SkewedT": lambda df, skew, loc, std: std**2,
}


@mp.workdps(90)
def exact_variance(family, parameters):
    rows = (
        dict(zip(parameters, map(mp.mpf, row), strict=True)) for row in zip(*parameters.values(), strict=True)
    )
    return np.array([float(VARIANCES[family](**row)) for row in rows])


def column(rows, name):
    return np.array([float(getattr(row, name)) for row in rows])
