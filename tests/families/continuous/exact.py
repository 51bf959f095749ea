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


def gamma(y, shape, scale=None, rate=None):
    scale = scale or 1 / rate
    x = y / scale
    logs = gamma_tails(shape, x)
    logpdf = (shape - 1) * mp.log(x) - x - mp.loggamma(shape) - mp.log(scale) if y > 0 else -INF
    front = y * decay(-logpdf)
    crps = (x - shape) * (2 * decay(-logs[0]) - 1) + 2 * front - 1 / mp.beta(0.5, shape)
    return Exact(*logs, logpdf, scale * crps, shape * scale)


def beta(y, a, b):
    logs, mean = beta_tails(a, b, y), a / (a + b)
    logpdf = (a - 1) * mp.log(y) + (b - 1) * mp.log1p(-y) - mp.log(mp.beta(a, b)) if 0 < y < 1 else -INF
    front = y * (1 - y) * decay(-logpdf) - mp.beta(2 * a, 2 * b) / mp.beta(a, b) ** 2
    return Exact(*logs, logpdf, (y - mean) * (2 * decay(-logs[0]) - 1) + 2 * front / (a + b), mean)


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
    "Gamma": lambda shape, scale=None, rate=None: shape * (scale or 1 / rate) ** 2,
    "Beta": lambda a, b: a * b / (a + b) ** 2 / (a + b + 1),
}


@mp.workdps(90)
def exact_variance(family, parameters):
    rows = (
        dict(zip(parameters, map(mp.mpf, row), strict=True)) for row in zip(*parameters.values(), strict=True)
    )
    return np.array([float(VARIANCES[family](**row)) for row in rows])


def column(rows, name):
    return np.array([float(getattr(row, name)) for row in rows])
