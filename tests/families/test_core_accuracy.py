"""Normal and StudentT against mpmath, over their whole domains."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import fastscore as fs
from fastscore.scoring.arrays import apply_method


def powers_of_ten(low, high):
    return st.floats(low, high).map(lambda exponent: 10.0**exponent)


SIZES = st.one_of(st.floats(0, 8), st.floats(0, 40), powers_of_ten(-20, 3), powers_of_ten(0, 300))
SCORES = st.builds(lambda size, sign: size * sign, SIZES, st.sampled_from([-1, 1]))
SCALES = st.one_of(powers_of_ten(-3, 3), powers_of_ten(-320, 7))
DFS = st.one_of(
    st.floats(0.4, 40),
    st.builds(lambda gap, sign: 1 + sign * gap, powers_of_ten(-16, -0.5), st.sampled_from([-1, 1])),
    powers_of_ten(-15, 0).map(lambda gap: 0.5 + gap),
    powers_of_ten(-5, 6),
    powers_of_ten(6, 40),
)


def normal_values(z):
    tail = mp.ncdf(-abs(z)) if abs(z) < 1e6 else mp.npdf(z) / abs(z) * (1 - 1 / z**2)
    return (
        tail,
        -(z**2) / 2 - mp.log(2 * mp.pi) / 2,
        abs(z) * (1 - 2 * tail) + 2 * mp.npdf(z) - 1 / mp.sqrt(mp.pi),
    )


def t_tail(df, z):
    a, w = df / 2, mp.log1p(z * z / df)
    if abs(z) < 1:
        return (1 - mp.betainc(0.5, a, 0, z * z / (df + z * z), regularized=True)) / 2
    if df < 200:
        return mp.betainc(a, 0.5, 0, 1 / (1 + z * z / df), regularized=True) / 2
    # The series is too slow here. With s = w + u^2/a the integrand is smooth and falls like exp(-u^2).
    ends = [0, 1, 3, 9]
    with mp.workdps(20):
        area = mp.quad(lambda u: 2 * u * mp.exp(-u * u) / mp.sqrt(-a * mp.expm1(-w - u * u / a)), ends)
    return area * mp.exp(-a * w) / mp.sqrt(a) / mp.beta(a, 0.5) / 2


def t_values(df, z):
    df = df + mp.mpf(10) ** -30 if df == 1 else df
    tail, beta = t_tail(df, z), mp.beta(0.5, df / 2)
    logpdf = -(df + 1) / 2 * mp.log1p(z * z / df) - mp.log(mp.sqrt(df) * beta)
    if df <= 0.5:
        return tail, logpdf, mp.inf
    rest = mp.exp(logpdf) * (df + z * z) - mp.sqrt(df) * mp.beta(0.5, df - 0.5) / beta**2
    return tail, logpdf, abs(z) * (1 - 2 * tail) + 2 * rest / (df - 1)


def check(y, forecast, scale, values):
    with mp.workdps(90):
        z = mp.mpf(y) / scale
        tail, logpdf, crps = values(z)
        cdf, log_score, crps = (
            float(tail if z < 0 else 1 - tail),
            float(mp.log(scale) - logpdf),
            float(crps * scale),
        )
        log_tail = float(mp.log(tail))
    assert fs.crps(y, forecast) == pytest.approx(crps, rel=2e-13, abs=1e-322)
    assert fs.log_score(y, forecast) == pytest.approx(log_score, rel=1e-13, abs=1e-13)
    assert forecast.cdf(y) == pytest.approx(cdf, rel=1e-12, abs=1e-320)
    assert apply_method("log_sf", abs(y), forecast) == pytest.approx(log_tail, rel=1e-13)


@settings(max_examples=200)
@given(SCORES, SCALES)
def test_normal(z, scale):
    check(z * scale, fs.Normal(loc=0.0, scale=scale), scale, normal_values)


@settings(max_examples=200)
@given(DFS, SCORES, SCALES)
@example(0.61, 0.3, 1.0)
@example(1.25, 254.9, 1.0)
def test_t(df, z, scale):
    for given_df in (df, [df]):  # one df for all rows has kernels of its own
        forecast = fs.StudentT(df=given_df, loc=0.0, scale=scale)
        check(z * scale, forecast, scale, lambda z: t_values(mp.mpf(df), z))


@pytest.mark.parametrize("df", [0.01, 0.7, 3.0])
def test_t_where_the_standardized_outcome_overflows(df):
    check(-1e200, fs.StudentT(df=df, loc=0.0, scale=1e-200), 1e-200, lambda z: t_values(mp.mpf(df), z))


def test_a_difference_that_overflows():
    for forecast in (fs.Normal(loc=-1e308, scale=1e308), fs.StudentT(df=np.inf, loc=-1e308, scale=1e308)):
        assert forecast.cdf(1e308) == pytest.approx(float(mp.ncdf(2)), rel=1e-14)
        assert fs.crps(1e308, forecast) == pytest.approx(
            float(normal_values(mp.mpf(2))[2]) * 1e308, rel=1e-13
        )


def test_one_df_agrees_with_a_df_for_each_row():
    y = np.concatenate([np.linspace(-300, 300, 5001), np.linspace(-5, 5, 5001)])
    for df in (0.601, 1.0, 2.5, 30.0, 1e9, np.inf):
        by_row = fs.crps(y, fs.StudentT(df=np.full_like(y, df), loc=0.0, scale=1.0))
        np.testing.assert_allclose(fs.crps(y, fs.StudentT(df=df, loc=0.0, scale=1.0)), by_row, rtol=2e-13)


@settings(max_examples=100)
@given(
    st.one_of(st.just(np.inf), st.floats(0.05, 40), powers_of_ten(1, 20)),
    st.one_of(
        st.floats(0.01, 0.49), powers_of_ten(-300, -2), powers_of_ten(-15, -2).map(lambda gap: 0.5 - gap)
    ),
)
def test_quantiles(df, level):
    forecast = fs.Normal(loc=0.0, scale=1.0) if df == np.inf else fs.StudentT(df=[df], loc=0.0, scale=1.0)
    z = np.ravel(forecast.quantile(level))[0]
    with mp.workdps(90):
        values = normal_values if df == np.inf else lambda z: t_values(mp.mpf(df), z)
        if z == -np.inf:
            assert values(mp.mpf(1.7e308))[0] > level
        else:
            tail, logpdf, _ = values(mp.mpf(z))
            assert abs((tail - level) / mp.exp(logpdf) / z) < 2e-11


def test_limits():
    for family in (fs.Normal, lambda **keywords: fs.StudentT(df=0.4, **keywords)):
        for zero in (0.0, -0.0):
            atom, y = family(loc=1.0, scale=zero), [0.0, 1.0, 3.0]
            assert list(fs.crps(y, atom)) == [1, 0, 2]
            assert list(fs.log_score(y, atom)) == [np.inf, 0, np.inf]
            assert list(atom.cdf(y)) == [0, 1, 1]
            assert list(atom.quantile([0, 0.3, 1])) == [1, 1, 1]
            below, at, above = fs.pit(y, atom)
            assert 0 == below < at < above == 1
        spread, y = family(loc=1.0, scale=2.0), [-np.inf, np.inf]
        assert list(fs.crps(y, spread)) == list(fs.log_score(y, spread)) == [np.inf, np.inf]
        assert list(fs.pit([*y, 1.0], spread)) == [0, 1, 0.5]
        assert list(spread.quantile([0, 1])) == y


def test_std_in_place_of_scale():
    by_std = fs.StudentT(df=[5, np.inf], loc=0, std=2)
    expected = fs.crps(1, fs.StudentT(df=[5, np.inf], loc=0, scale=[2 * 0.6**0.5, 2]))
    np.testing.assert_allclose(fs.crps(1, by_std), expected, rtol=1e-15)
    with pytest.raises(fs.InvalidForecast, match=r"df above 2, but df is 2\.0"):
        fs.crps(1, by_std.replace(df=[3, 2]))
    with pytest.raises(TypeError, match="exactly one of scale= and std="):
        by_std.replace(scale=1)


def test_a_t_has_a_mean_only_above_one_degree_of_freedom():
    np.testing.assert_array_equal(fs.StudentT(df=[1, 1.5], loc=3, scale=1).mean(), [np.nan, 3])
    with pytest.raises(fs.InvalidForecast, match="needs a mean"):
        fs.squared_error(0, fs.StudentT(df=[1, 1.5], loc=3, scale=1))
