import math

import numpy as np
import pytest
from scipy import stats as scipy_stats

from fastscore import stats
from tests.stats import reference


def losses(case):
    given = reference.inputs(case)
    if "difference" in given:
        return given["difference"], np.zeros(len(given["difference"]))
    return given["loss_a"], given["loss_b"]


@pytest.mark.parametrize("name", ["h1", "h1_less", "rectangular", "greater", "bartlett", "identical"])
def test_reference(name):
    case = f"dm/{name}"
    statistic, pvalue = stats.diebold_mariano(*losses(case), **reference.options(case))
    reference.check(case, statistic=statistic, pvalue=pvalue)


def test_lags_alone_mean_newey_west():
    result = stats.diebold_mariano(*losses("dm/newey_west"), lags=8, hln=False)
    reference.check("dm/newey_west", **{k: getattr(result, k) for k in ("mean", "se", "statistic", "pvalue")})


def test_negative_variance_falls_back_to_bartlett_and_warns():
    with pytest.warns(RuntimeWarning, match="Bartlett"):
        result = stats.diebold_mariano(*losses("dm/negative"), horizon=2, kernel="rectangular")
    reference.check("dm/negative", statistic=result.statistic, pvalue=result.pvalue)
    assert (result.kernel, result.lags) == ("bartlett", 1)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("panel/date_means", {"horizon": 2, "kernel": "rectangular"}),
        ("panel/driscoll_kraay", {"weighting": "case", "lags": 3, "hln": False}),
    ],
)
def test_panels_in_any_row_order(case, options):
    order = np.random.default_rng(0).permutation(324)
    a, b = losses(case)
    result = stats.diebold_mariano(a[order], b, time=reference.inputs(case)["date"][order], **options)
    reference.check(case, statistic=result.statistic, pvalue=result.pvalue)


@pytest.mark.parametrize("weight", ["center", "tails", "right", "left"])
def test_amisano_giacomini_matches_and_warns(weight):
    case = f"amisano_giacomini/{weight}"
    given = reference.inputs(case)
    a, b = (-scipy_stats.norm.logpdf(given["y"], given[f"mean_{m}"], given[f"sd_{m}"]) for m in "ab")
    with pytest.warns(UserWarning, match="improper"):
        result = stats.amisano_giacomini(a, b, given["y"] / 1.5, weight=weight)
    reference.check(case, mean=result.mean, se=result.se, statistic=result.statistic, pvalue=result.pvalue)


def test_one_step_interval_is_the_paired_t_interval():
    a, b = losses("dm/h1")
    expected = scipy_stats.ttest_rel(a, b).confidence_interval(0.9)
    np.testing.assert_allclose(
        stats.diebold_mariano(a, b, level=0.9, kernel="rectangular").interval, expected, rtol=1e-10
    )


@pytest.mark.parametrize("test", [stats.diebold_mariano, stats.giacomini_white])
class TestDegenerateInput:
    @pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e200])
    @pytest.mark.parametrize("horizon", [1, 4])
    def test_scale_does_not_matter(self, test, scale, horizon):
        a, b = losses("dm/rectangular")
        expected = test(a, b, horizon=horizon).statistic
        assert test(a * scale, b * scale, horizon=horizon).statistic == pytest.approx(expected, rel=1e-10)

    def test_losses_equal_up_to_rounding_are_identical(self, test):
        a, _ = losses("dm/h1")
        result = test(a, np.nextafter(a, np.inf))
        assert (result.statistic, result.pvalue, result.note) == (0, 1, "the losses are identical")

    def test_constant_difference_has_no_pvalue(self, test):
        a, _ = losses("dm/h1")
        result = test(a + 0.1, a)
        assert math.isnan(result.pvalue)
        assert "constant" in result.note

    @pytest.mark.parametrize("both", [False, True])
    def test_infinite_loss_is_never_dropped(self, test, both):
        a, b = losses("dm/h1")
        a[3], b[3] = np.inf, np.inf if both else 1.0
        result = test(a, b)
        assert math.isnan(result.pvalue)
        assert (result.n, result.note) == (250, "a loss is infinite")

    @pytest.mark.parametrize("horizon", [5, 6, 500])
    def test_horizon_as_long_as_the_series(self, test, horizon):
        with pytest.raises(stats.Untestable, match=f"horizon of {horizon}"):
            test([1, 2, 4, 3, 1], [2, 1, 1, 1, 5], horizon=horizon)

    @pytest.mark.parametrize(
        ("a", "b", "options", "message"),
        [
            ([1, 2, 3], [1, 2], {}, "same number of rows"),
            ([], [], {}, "too few rows"),
            ([np.nan] * 9, range(9), {}, "9 more are missing"),
            ([1, 2, 3], [3, 1, 1], {"horizon": 0}, "horizon must be"),
            (["a"], ["b"], {}, "must hold numbers"),
        ],
    )
    def test_bad_input(self, test, a, b, options, message):
        with pytest.raises(ValueError, match=message):
            test(a, b, **options)


def test_degenerate_results_still_report_the_mean():
    a, b = losses("dm/h1")
    assert stats.diebold_mariano(a + 0.1, a).mean == pytest.approx(0.1)
    b[0] = np.inf
    result = stats.diebold_mariano(a, b)
    assert (result.mean, result.degenerate) == (-np.inf, True)


def test_the_default_is_a_t_test_on_the_slowest_cosine_waves():
    d = np.random.default_rng(0).standard_normal(49) + 0.3
    waves = np.arange(1, 8)
    cosines = np.cos(np.pi * waves[:, None] * (np.arange(49) + 0.5) / 49)
    seen = 0.6**2 / (1 + 0.4**2 - 0.8 * np.cos(np.pi * waves / 49))  # the spectrum of an AR(1) of 0.4
    se = math.sqrt(2 * np.mean((cosines @ d) ** 2) / seen.mean()) / 49
    result = stats.diebold_mariano(d, np.zeros(49))
    assert (result.kernel, result.df, result.se) == ("cosine", 7, pytest.approx(se))
    assert result.pvalue == pytest.approx(2 * scipy_stats.t.sf(abs(d.mean()) / se, 7))


def test_three_horizons_of_times_give_a_mean_and_no_pvalue():
    a, b = np.random.default_rng(0).random((2, 13))
    short = stats.diebold_mariano(a[:12], b[:12], horizon=4)
    assert (short.mean, math.isnan(short.pvalue)) == (pytest.approx(np.mean(a[:12] - b[:12])), True)
    assert "needs 13" in short.note
    assert 0 < stats.diebold_mariano(a, b, horizon=4).pvalue < 1


def test_forecasts_a_horizon_apart_do_not_overlap():
    a, b = np.random.default_rng(0).random((2, 120))
    thinned = stats.diebold_mariano(np.where(np.arange(120) % 4, np.nan, a), b, horizon=4)
    assert thinned.pvalue == pytest.approx(stats.diebold_mariano(a[::4], b[::4]).pvalue, rel=0.01)


def test_a_gap_is_not_closed():
    d = np.array([1.0, 3.0, np.nan, 4.0, 0.0, 1.0, 3.0])
    e = d - 2
    lag_one = e[0] * e[1] + e[3] * e[4] + e[4] * e[5] + e[5] * e[6]
    result = stats.diebold_mariano(d, np.zeros(7), lags=1, hln=False)
    assert result.se == pytest.approx(math.sqrt(np.nansum(e**2) + lag_one) / 6)


@pytest.mark.parametrize("time", [[1.0, np.nan, 2.0], ["a", None, "b"], np.array([1, "NaT", 2], "M8[D]")])
def test_a_row_without_a_time_is_refused(time):
    with pytest.raises(ValueError, match="row 1 has none"):
        stats.diebold_mariano([1, 2, 3], [3, 1, 1], time=time)


def test_times_written_as_text_are_put_in_order_of_time():
    a, b = np.random.default_rng(0).random((2, 120)).cumsum(axis=1)
    rows = np.random.default_rng(1).permutation(120)
    expected = stats.diebold_mariano(a, b, horizon=4).statistic
    for time in (rows.astype(str), [f"2020-01-01T{row // 60:02}:{row % 60:02}" for row in rows]):
        assert stats.diebold_mariano(a[rows], b[rows], horizon=4, time=time).statistic == expected
    with pytest.raises(ValueError, match="no certain order"):
        stats.diebold_mariano(a[:3], b[:3], time=["03/01/2024", "01/02/2024", "02/02/2024"])
    with pytest.raises(ValueError, match="row 1 has none"):
        stats.diebold_mariano(a[:3], b[:3], time=["1", np.nan, "3"])
