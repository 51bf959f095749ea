"""Seeded parameters and outcomes, from the everyday to the edges of each family's domain."""

import numpy as np
import pytest

import fastscore as fs
from fastscore.families import continuous
from fastscore.families.domains import ANY_NUMBER
from fastscore.families.parameters import point
from fastscore.scoring.binding import bind_array
from fastscore.scoring.job import Job

EACH_FAMILY = pytest.mark.parametrize("family", continuous.__all__)
RESULTS = ("crps", "logpdf", "cdf", "log_cdf", "log_sf", "mean", "variance", "cdf_left")


def compute(y, forecast):
    """All RESULTS from one kernel, which compiles in a fraction of the time that one for each would."""
    outcome = {"y": (point(ANY_NUMBER), y)}
    job = Job(forecast, RESULTS, outcome, bind_array, False)
    outputs = tuple(np.empty(y.size) for _ in RESULTS)
    assert job.run(y.shape, 0, outputs, np.zeros(y.size, np.uint8), None) == 0
    return {name: output.reshape(y.shape) for name, output in zip(RESULTS, outputs, strict=True)}


class Inputs:
    def __init__(self, rows, seed):
        self.rows, self.rng = rows, np.random.default_rng(seed)

    def either(self, *choices):
        return np.choose(self.rng.integers(len(choices), size=self.rows), choices)

    def between(self, low, high):
        return self.rng.uniform(low, high, self.rows)

    def decades(self, low, high):
        return 10 ** self.between(low, high)

    def signed(self, low, high):
        return self.either(-1, 1) * self.decades(low, high)

    def levels(self):
        tails = self.decades(-300, -1), self.decades(-12, -1), 1 - self.decades(-15, -1)
        return self.either(*tails, 0.5 + self.signed(-15, -1), self.between(0, 1), self.between(0, 1))

    def parameters(self, family):
        either, between, decades, signed = self.either, self.between, self.decades, self.signed
        scale = either(decades(-2, 2), decades(-2, 2), decades(-200, 200))
        loc = scale * either(0, signed(-2, 2), signed(-8, 8))

        def shape():
            return either(
                decades(-1, 1.5), decades(-3, 4), decades(-12, 14), self.rng.integers(1, 5, self.rows)
            )

        tail = either(
            between(-1, 1),
            between(-4, 3),
            -decades(0, 2),
            either(0, 0, 1, -1, 0.5, 2) + either(0, signed(-17, -1), signed(-17, -1)),
        )
        spread = either(decades(-2, 0.5), decades(-14, 1.5))
        standard = either(True, False)
        start, width = np.where(standard, 0, loc), np.where(standard, 1, scale)
        pieces = {"loc": loc, "scale_left": scale, "scale_right": scale * 10 ** signed(-2, 1.3)}
        logs = {
            "loclog": either(0, between(-5, 5), between(-400, 400)),
            "scalelog": either(spread, between(0, 2.2), either(0.5, 1, 2) + either(0, signed(-14, -1))),
        }
        return {
            "TwoPieceNormal": pieces,
            "TwoPieceLaplace": pieces,
            "LogLogistic": logs,
            "LogLaplace": logs,
            "GED": {"shape": either(1, 2, between(0.5, 3), decades(-1.5, 3)), "loc": loc, "std": scale},
            "SkewedT": {
                "df": 2 + either(decades(-1, 1.5), decades(-8, 8)),
                "skew": either(0, between(-1, 1), between(-1, 1), either(-1, 1) * (1 - decades(-3, -1))),
                "loc": loc,
                "std": scale,
            },
            "LogNormal": {"meanlog": either(0, between(-5, 5), between(-400, 400)), "sdlog": spread},
            "Exponential": {"scale": scale},
            "Uniform": {"lower": loc, "upper": loc + scale},
            "GPD": {"shape": either(tail, tail, tail, signed(0, 6)), "loc": loc, "scale": scale},
            "GEV": {"shape": tail, "loc": loc, "scale": scale},
            "Weibull": {"shape": either(1, decades(-1, 1), decades(-2.5, 14)), "scale": scale},
            "Gamma": {"shape": shape(), "scale": scale, "loc": either(0, loc)},
            "Beta": {"a": shape(), "b": shape(), "lower": start, "upper": start + width},
        }.get(family, {"loc": loc, "scale": scale})

    def outcomes(self, family, parameters):
        """Mostly the forecast's own quantiles, and among them outcomes of any size."""
        own = fs.FAMILIES[family](**parameters).quantile(self.levels())
        wild = self.either(self.signed(-300, 300), self.signed(-5, 5))
        y = self.either(own, own, own, own, own * (1 + self.signed(-15, 0.3)), wild)
        ends = [parameters.get(name, 0) for name in ("lower", "upper", "loc")]
        return np.where(np.isfinite(y) & np.all([y != end for end in (0, *ends)], axis=0), y, wild)
