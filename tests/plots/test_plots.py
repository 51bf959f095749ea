"""Each plot is checked by the numbers in its artists, against values worked out without fastscore."""

import io
from datetime import date, timedelta
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy.stats import binom, norm

import fastscore as fs
from tests.forecast_tables import NORMAL, true_scores

DAYS = 120
TIMED = {"time": "day", "horizon": 1}
SPREADS = {"ideal": 1.0, "narrow": 0.5}


def forecasts(models=SPREADS, days=DAYS):
    random = np.random.default_rng(1)
    mu = random.normal(size=days)
    shared = {"day": np.arange(days), "mu": mu, "y": mu + random.normal(size=days)}
    return pa.concat_tables(
        pa.table(shared | {"model": [name] * days, "sd": np.full(days, sd)}) for name, sd in models.items()
    )


DATA = forecasts()
TRUE = {name: true_scores(DATA.slice(n * DAYS, DAYS)) for n, name in enumerate(SPREADS)}


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def summary():
    return fs.evaluate(DATA, NORMAL, "y", by="model")


@pytest.fixture(scope="module")
def diagnosis():
    return fs.diagnose(DATA, NORMAL, "y", by="model", **TIMED)


@pytest.fixture(scope="module")
def comparison():
    return fs.compare(DATA, NORMAL, "y", model="model", reps=50, **TIMED)


def heights(ax):
    return [bar.get_height() for bar in ax.containers[0]]


def texts(ax):
    """What a reader sees, once matplotlib has interpreted it."""
    image = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(image, format="svg")
    return [text.text for text in ElementTree.fromstring(image.getvalue()).findall(".//{*}text")]


@pytest.mark.parametrize("kind", ["summary", "diagnosis", "array"])
def test_a_pit_histogram_shows_densities_edges_band_and_n(kind, ax, request):
    pit = TRUE["narrow"]["pit"]
    chosen = [fs.stats.pit_histogram(pit)] if kind == "array" else [request.getfixturevalue(kind), "narrow"]
    assert fs.plots.pit_histogram(*chosen, ax=ax) is ax
    assert heights(ax) == pytest.approx(np.histogram(pit, 10, (0, 1), density=True)[0])
    assert [bar.get_x() for bar in ax.containers[0]] == pytest.approx(np.arange(10) / 10)
    upper, _, lower = ax.patches[-1].get_data()
    assert (lower[0], upper[0]) == pytest.approx(np.array(binom.interval(0.95, DAYS, 0.1)) * 10 / DAYS)
    assert "n = 120; 95% band" in ax.get_title("left")


def test_a_weighted_summary_gets_no_band(ax):
    fs.plots.pit_histogram(fs.evaluate(DATA, NORMAL, "y", weights="sd"), ax=ax)
    assert (len(ax.patches), ax.get_title("left")) == (10, "n = 240; no band (weighted)")


def test_a_rank_histogram_has_a_bar_for_each_rank(ax):
    fs.plots.rank_histogram(fs.stats.rank_histogram([0.5, 0.6, 2.5, 9], [1.0, 2.0, 3.0]), ax=ax)
    assert heights(ax) == pytest.approx([2, 0, 1, 1])
    assert list(ax.get_xticks()) == [1, 2, 3, 4]


def test_a_summary_with_a_bin_for_each_rank_gives_the_rank_histogram(ax):
    data, ensemble = pa.table({"y": [0.5, 0.6, 2.5, 9]}), fs.Ensemble(members=[1.0, 2.0, 3.0])
    assert fs.plots.rank_histogram(fs.evaluate(data, ensemble, "y", bins=4), ax=ax) is ax
    assert heights(ax) == pytest.approx([2, 0, 1, 1])


def test_the_pit_over_time(diagnosis, ax):
    dots, _, means = fs.plots.pit_over_time(diagnosis, {"model": "ideal"}, ax=ax).lines
    assert dots.get_xydata() == pytest.approx(np.column_stack([np.arange(DAYS), TRUE["ideal"]["pit"]]))
    assert means.get_ydata() == pytest.approx(TRUE["ideal"]["pit"].reshape(-1, 10).mean(axis=1))


def test_a_long_series_is_thinned_and_says_so(ax):
    long = fs.diagnose(forecasts({"a": 1.0}, 20_000), NORMAL, "y", **TIMED)
    assert len(fs.plots.pit_over_time(long, ax=ax).lines[0].get_xdata()) == 5000
    assert "20,000 times, 5,000 shown" in ax.get_title("left")


@pytest.mark.parametrize(
    ("times", "shown"),
    [
        ([f"{2000 + n // 4}Q{n % 4 + 1}" for n in range(DAYS)], "2029Q4"),
        ([date(2024, 1, 1) + timedelta(n) for n in range(DAYS)], "Mar"),
        (pa.array(np.arange(DAYS) * 86_400 * 10**9, pa.timestamp("ns", "Asia/Tokyo")), "Mar"),
    ],
    ids=["text", "dates", "zoned"],
)
def test_times_of_any_kind_label_the_axis(times, shown, ax):
    data = forecasts({"a": 1.0}).drop_columns("day").append_column("day", pa.array(times))
    assert shown in texts(fs.plots.pit_over_time(fs.diagnose(data, NORMAL, "y", **TIMED), ax=ax))


def test_a_correlogram_has_its_band_beyond_the_overlap(ax):
    pit = TRUE["ideal"]["pit"]
    fs.plots.correlogram(fs.stats.correlogram(pit, horizon=3), power=2, ax=ax)
    squares = (pit - pit.mean()) ** 2 - pit.var()
    assert heights(ax)[:4] == pytest.approx(
        [squares[n:] @ squares[:-n] / (squares @ squares) for n in (1, 2, 3, 4)]
    )
    assert ax.collections[0].get_paths()[0].vertices[:, 0].min() == 2.5


@pytest.mark.parametrize("method", ["corp", "murphy"])
def test_a_reliability_diagram_shows_the_frequencies(method, ax):
    result = getattr(fs.stats, method)([0, 0, 0, 1, 1, 1, 0, 1], [0.15] * 4 + [0.85] * 4)
    curve = fs.plots.reliability(result, ax=ax).lines[0]
    assert curve.get_xydata() == pytest.approx(np.array([[0.15, 0.25], [0.85, 0.75]]))


def test_a_smooth_reliability_diagram(ax):
    result = fs.stats.kernel_calibration([0, 1] * 20, np.linspace(0.4, 0.6, 40))
    assert fs.plots.reliability(result, ax=ax).lines[0].get_ydata() == pytest.approx(0.5, abs=0.05)


def test_marginal_calibration(ax):
    result = fs.stats.marginal_calibration([-1.0, 2.0], fs.Normal(loc=0, scale=1), thresholds=[1, 0])
    curve = fs.plots.marginal_calibration(result, ax=ax).lines[0]
    assert curve.get_xydata() == pytest.approx(np.array([[0, 0], [1, norm.cdf(1) - 0.5]]))


def test_sharpness_names_a_group_of_two_columns(ax):
    data = DATA.append_column("h", pa.array([1] * 2 * DAYS))
    fs.plots.sharpness(fs.diagnose(data, NORMAL, "y", by="model", time="day", horizon="h"), ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["ideal / h 1", "narrow / h 1"]


def test_sharpness(diagnosis, ax):
    half, ninety = fs.plots.sharpness(diagnosis, ax=ax).lines
    assert half.get_xdata() == pytest.approx(2 * norm.ppf(0.75) * np.array([1, 0.5]))
    assert ninety.get_xdata() == pytest.approx(2 * norm.ppf(0.95) * np.array([1, 0.5]))


@pytest.mark.parametrize("kind", ["summary", "diagnosis", "comparison"])
def test_scores_by_group(kind, ax, request):
    fs.plots.scores(request.getfixturevalue(kind), "log_score", ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(SPREADS)
    assert ax.lines[0].get_xdata() == pytest.approx([own["log_score"].mean() for own in TRUE.values()])
    assert len(ax.collections) == (kind == "comparison")


def test_scores_along_a_horizon_have_a_line_for_each_model(ax):
    data = DATA.append_column("ahead", pa.array(1 + np.arange(2 * DAYS) % 3))
    fs.plots.scores(fs.evaluate(data, NORMAL, "y", by=["model", "ahead"]), along="ahead", ax=ax)
    for line, own in zip(ax.lines, TRUE.values(), strict=True):
        assert list(line.get_xdata()) == [1, 2, 3]
        assert line.get_ydata() == pytest.approx(own["crps"].reshape(-1, 3).mean(axis=0))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(SPREADS)


def test_groups_too_many_to_name_are_put_in_order(ax):
    (dots,) = fs.plots.scores(fs.evaluate(DATA.slice(0, DAYS), NORMAL, "y", by="day"), ax=ax).lines
    assert dots.get_ydata()[np.argsort(dots.get_xdata())] == pytest.approx(np.sort(TRUE["ideal"]["crps"]))


@pytest.mark.parametrize(("models", "sign"), [((), 1), (("narrow",), -1)])
def test_the_cumulative_difference_rises_while_the_first_is_better(comparison, ax, models, sign):
    line = fs.plots.cumulative_difference(comparison, *models, ax=ax).lines[0]
    assert line.get_ydata() == pytest.approx(sign * np.cumsum(TRUE["narrow"]["crps"] - TRUE["ideal"]["crps"]))


def test_a_fan_chart_is_in_time_order(ax):
    forecast = fs.Normal(loc=[30.0, 10.0, 20.0], scale=1)
    median, outcomes = fs.plots.fan_chart(forecast, [31, 9, 22], time=[3, 1, 2], levels=[0.8], ax=ax).lines
    assert (list(median.get_ydata()), list(outcomes.get_ydata())) == ([10, 20, 30], [9, 22, 31])
    ends = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (ends.min(), ends.max()) == pytest.approx((10 + norm.ppf(0.1), 30 + norm.ppf(0.9)))


def test_labels_stay_text():
    names = [r"$\nope{$", "_a $1 or $2", r"<b>\$"]
    data = forecasts(dict.fromkeys(names, 1.0)).append_column("h", pa.array([1] * 3 * DAYS))
    summary = fs.evaluate(data, NORMAL, "y", by=["model", "h"])
    for along in ("model", "h"):  # as ticks, and in a legend
        assert {*names} <= {*texts(fs.plots.scores(summary, along=along, ax=Figure().add_subplot()))}
    assert f"{names[0]} / h 1" in texts(fs.plots.pit_histogram(summary, names[0], ax=Figure().add_subplot()))


def test_without_axes_a_plot_makes_its_own(summary):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    ax = fs.plots.scores(summary)
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("plot", "kind", "options", "message"),
    [
        ("pit_histogram", "summary", {}, r"one group, not 2.*group=\{'model': 'ideal'\}"),
        ("pit_histogram", "summary", {"group": "idael"}, "did you mean 'ideal'"),
        ("pit_histogram", "summary", {"group": {"modle": "ideal"}}, "did you mean 'model'"),
        ("pit_over_time", "summary", {}, "result of fs.diagnose, not a Summary"),
        ("correlogram", "diagnosis", {"group": "ideal", "power": 5}, "power must be one of"),
        ("reliability", "diagnosis", {"group": "ideal"}, "for Bernoulli forecasts"),
        ("sharpness", "summary", {}, "no interval widths"),
        ("scores", "summary", {"score": "crsp"}, "did you mean 'crps'"),
        ("cumulative_difference", "comparison", {"a": "wide"}, "unknown model 'wide'"),
    ],
)
def test_a_wrong_request_names_its_cause(plot, kind, options, message, ax, request):
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(fs.plots, plot)(request.getfixturevalue(kind), **options, ax=ax)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"observed": [1.0, 2.0, 3.0]}, "differ in length"), ({"time": [1, 1]}, "different in each row")],
)
def test_a_fan_chart_refuses_what_is_not_one_series(options, message, ax):
    with pytest.raises(ValueError, match=message):
        fs.plots.fan_chart(fs.Normal(loc=[0.0, 1.0], scale=1), **options, ax=ax)


def test_quantile_coverage_spans_the_ties_and_has_a_binomial_band(ax):
    y = np.tile([0.0, 1, 1, 2], 25)
    forecast = fs.Quantiles(values=[1, 2], levels=[0.3, 0.8])
    fs.plots.quantile_coverage(
        fs.diagnose(pa.table({"day": range(100), "y": y}), forecast, "y", **TIMED), ax=ax
    )
    band, bars = ax.collections
    np.testing.assert_allclose(bars.get_segments(), [[[0.3, 0.25], [0.3, 0.75]], [[0.8, 0.75], [0.8, 1]]])
    limits = np.ravel(binom.interval(0.95, 100, [0.3, 0.8])) / 100
    assert {*band.get_paths()[0].vertices[:, 1]} == {*limits}


def test_a_reliability_diagram_has_a_consistency_band(ax):
    fs.plots.reliability(fs.stats.murphy([0, 1] * 100, np.repeat([0.25, 0.75], 100)), ax=ax)
    limits = np.ravel(binom.interval(0.95, 100, [0.25, 0.75])) / 100
    assert {*ax.collections[0].get_paths()[0].vertices[:, 1]} == {*limits}
