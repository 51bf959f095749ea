"""Censored and truncated distributions from antiderivatives, with more digits than can cancel."""

import mpmath as mp

DIGITS = 150


class Base:
    """A standard base: its density, its tail S, G with G' = -x f, and H with H' = -2 G f."""

    def __init__(self, name, df):
        self.name = "Normal" if df == mp.inf else name
        # The forms for the t have removable poles at 1/2 and 1.
        self.df = None if df is None else mp.mpf(df) + mp.mpf(10) ** -50

    def density(self, z):
        if self.name == "Normal":
            return mp.npdf(z)
        if self.name == "Logistic":
            return self.tail(z) * self.tail(-z)
        return (1 + z * z / self.df) ** (-(self.df + 1) / 2) / (mp.sqrt(self.df) * mp.beta(0.5, self.df / 2))

    def _beyond(self, z, power):
        """The integral of (1 + x^2/df)^-power from z to inf, continued analytically where it diverges."""
        if z < 0:
            return 2 * self._beyond(0, power) - self._beyond(-z, power)
        x, a = self.df / (self.df + z * z), power - 0.5
        return mp.sqrt(self.df) / 2 * (x and x**a / a * mp.hyp2f1(a, 0.5, a + 1, x))

    def tail(self, z):
        if self.name == "Normal":
            return mp.ncdf(-z)
        if self.name == "Logistic":
            return 1 / (1 + mp.exp(z))
        return self.density(0) * self._beyond(z, (self.df + 1) / 2)

    def moment(self, z):
        if mp.isinf(z):
            return 0
        if self.name == "Logistic":
            return abs(z) * self.tail(abs(z)) + mp.log1p(mp.exp(-abs(z)))
        return self.density(z) * (1 if self.name == "Normal" else (self.df + z * z) / (self.df - 1))

    def second(self, z):
        """K with K' = -x^2 f."""
        if mp.isinf(z):
            return 0 if z > 0 else 2 * self.second(0)
        if self.name == "Normal":
            return self.tail(z) + z * self.density(z)
        if self.name == "StudentT":
            return (self.df * self.tail(z) + (self.df - 1) * z * self.moment(z)) / (self.df - 2)
        if z < 0:
            return 2 * self.second(0) - self.second(-z)
        # The dilogarithm, at an argument of at most 1/2.
        tail, overhang = self.tail(z), mp.log1p(mp.exp(-z))
        return z * (self.moment(z) + overhang) + overhang**2 + 2 * tail * mp.hyp3f2(1, 1, 1, 2, 2, tail)

    def pair(self, z):
        if self.name == "Normal":
            return mp.ncdf(-mp.sqrt(2) * z) / mp.sqrt(mp.pi)
        if self.name == "StudentT":
            return 2 * self.df / (self.df - 1) * self.density(0) ** 2 * self._beyond(z, self.df)
        if z < 0:
            return 1 - self.pair(-z)
        tail = self.tail(z)
        squares = tail**2 / 2 * mp.hyp2f1(1, 2, 3, tail)
        return tail and tail * (2 * self.moment(z) - z * tail) - squares


def _times(z, probability):
    return z * probability if probability else 0


def _truncated(base, z, low, high):
    above, mass = base.tail(z) - base.tail(high), base.tail(low) - base.tail(high)
    below = (base.tail(low) - base.tail(z)) if z > 0 else base.tail(-z) - base.tail(-low)
    pair = (base.pair(low) - base.pair(high)) / mass**2
    crps = z * (below - above) / mass + 2 * base.moment(z) / mass - pair
    return crps, (base.moment(low) - base.moment(high)) / mass - max(low, 0), below / mass, above / mass, mass


def _censored(base, z, low, high):
    def overhang(x):
        return base.moment(x) - _times(x, base.tail(x))

    def squares(x):
        return base.tail(x) * (base.moment(x) + overhang(x)) - base.pair(x)

    if low < 0:
        crps = abs(z) + 2 * overhang(abs(z)) - 2 * base.pair(0) - squares(-low) - squares(high)
    else:
        crps = (z - low) - 2 * (overhang(low) - overhang(z)) + squares(low) - squares(high)
    return crps, overhang(abs(low)) - overhang(high), base.tail(-z), base.tail(z), 1


def _variance(family, base, low, high):
    mode, inside = max(low, 0), base.tail(low) - base.tail(high)
    first, second = base.moment(low) - base.moment(high), base.second(low) - base.second(high)
    if family == "Truncated":
        return second / inside - (first / inside) ** 2
    first, second = first - mode * inside, second - 2 * mode * first + mode**2 * inside
    for bound, mass in ((low, base.tail(-low)), (high, base.tail(high))):
        first, second = first + _times(bound - mode, mass), second + _times((bound - mode) ** 2, mass)
    return second - first**2


@mp.workdps(DIGITS)
def precise(family, base_name, df, loc, scale, lower, upper, y):
    """The CRPS and the moments; for y strictly between the bounds, the log score, CDF and log tail too."""
    base, nearest = Base(base_name, df), min(max(y, lower), upper)
    low, high, z = ((mp.mpf(x) - loc) / scale for x in (lower, upper, nearest))
    sign = -1 if low + high < 0 else 1
    low, high = sorted([sign * low, sign * high])
    crps, shift, *sides, mass = (_truncated if family == "Truncated" else _censored)(
        base, sign * z, low, high
    )
    below, above = sides[::sign]
    variance = _variance(family, base, low, high)
    if df is not None and mp.isinf(high):
        variance = variance if df > 2 else mp.nan if df <= 1 and mp.isinf(low) else mp.inf
        crps = crps if df > 0.5 else mp.inf
        shift = shift if df > 1 else mp.nan if mp.isinf(low) else mp.inf
    mode = min(max(loc, lower), upper)
    values = {"crps": scale * crps + abs(mp.mpf(y) - nearest), "mean": mode + sign * scale * shift}
    values["variance"] = variance * scale * scale
    if lower < y < upper:
        values["log_score"] = -mp.log(base.density(z) / mass / scale)
        values["log_sf"] = mp.log(above) if above < below else mp.log1p(-below)
        values["cdf"] = below
    return {name: float(value) for name, value in values.items()}
