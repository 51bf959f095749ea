import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import fastscore as fs
from fastscore.plots import canvas

RNG = np.random.default_rng(0)
AXES = {"lead": pd.to_timedelta([6, 24, 48], "h"), "day": range(30), "lat": [10, 0], "lon": [0, 5, 10]}
ROWS = pd.MultiIndex.from_product(AXES.values(), names=list(AXES)).to_frame(index=False)
ROWS["y"] = RNG.normal(size=len(ROWS))
ROWS["mu"] = np.select([ROWS.lead < "12h", ROWS.lead < "36h"], [ROWS.y, 0], 3)
MODELS = {"new": fs.Normal(loc="mu", scale=1), "old": fs.Normal(loc=0, scale=1)}
GROUPS = {"by": "lead", "regions": {"all": None, "north": "lat > 5"}, "unit": "day", "reps": 20}


def new_axes():
    return Figure().add_subplot()


@pytest.mark.parametrize("baseline", [None, "old"])
def test_a_scorecard_shows_skill_and_marks_what_is_sure(baseline):
    comparison = fs.compare(ROWS, MODELS, "y", baseline=baseline, **GROUPS)
    ax = fs.plots.scorecard(comparison, "new", ax=new_axes())
    table = fs.compare(ROWS, MODELS, "y", baseline="old", scores="crps", **GROUPS).table.to_pandas()
    expected = table[table.model == "new"].pivot(index="region", columns="lead", values="skill")
    np.testing.assert_allclose(ax.collections[0].get_array(), 100 * expected, atol=1e-12)
    assert [text.get_text()[0] for text in ax.texts] == ["▲", "+", "▼"] * 2
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["6 h", "1 d", "2 d"]
    with pytest.raises(ValueError, match="never negative"):
        fs.plots.scorecard(comparison, scores="log_score", ax=new_axes())


def test_a_scorecard_goes_by_pairs_where_all_models_share_no_case():
    data = {"new": ROWS, "old": ROWS[ROWS.lat == 0].assign(mu=1.0), "third": ROWS[ROWS.lat == 10]}
    comparison = fs.compare(data, MODELS["new"], "y", by="lead", key=["day", "lat", "lon"], baseline="old")
    rows = comparison.table.to_pandas().query("model == 'new' and score == 'crps'")
    shown = fs.plots.scorecard(comparison, "new", ax=new_axes()).collections[0].get_array()
    np.testing.assert_allclose(shown.ravel(), 100 * (1 - rows.scaled_skill))


@pytest.mark.parametrize("kind", ["dates", "text", "durations"])
@pytest.mark.parametrize("step", ["h", "6h", "D", "7D", "30D", "365D"])
def test_the_labels_of_times_do_not_overlap(kind, step):
    for count in (2, 4, 5, 9, 30, 70):
        dates = pd.date_range("2020-01-30", periods=count, freq=step)
        times = {"dates": dates, "text": dates.strftime("%Y-%m-%d %H:%M"), "durations": dates - dates[0]}[
            kind
        ]
        ax = Figure((2.9, 2)).add_axes((0, 0, 1, 1))  # as in a third of the report's page
        ax.tick_params(labelsize=9)
        ax.plot(canvas.time_axis(ax, pa.array(times), "time"), np.zeros(count))
        boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
        assert len(boxes) > 1
        assert all(one.x1 < other.x0 for one, other in itertools.pairwise(boxes)), count


def test_a_report_of_many_groups_opens_with_the_scorecard():
    page = fs.report(ROWS, MODELS, "y", baseline="old", **GROUPS).html
    assert page.index('alt="Scorecard of new against old"') < page.index('id="answer"')


def test_a_map_of_a_grid_and_of_stations():
    summary = fs.evaluate(ROWS, MODELS, "y", by=["lon", "lat"], scores="crps")
    ax = fs.plots.score_map(summary, group="old", ax=new_axes())
    expected = fs.crps(ROWS.y, MODELS["old"]).reshape(-1, 2, 3).mean(axis=0)[::-1]
    np.testing.assert_allclose(ax.collections[0].get_array(), expected)
    with pytest.raises(ValueError, match="choose it"):
        fs.plots.score_map(summary, ax=new_axes())
    stations = fs.compare(ROWS[ROWS.lat == ROWS.lon], MODELS, "y", by=["lon", "lat"], baseline="old")
    dots = fs.plots.score_map(stations, ax=new_axes()).collections[0]
    assert dots.get_offsets().tolist() == [[0, 0], [10, 10]]
    assert (dots.get_array() < 0).all()


def test_the_roc_and_the_value():
    y, p = [0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]
    curve = fs.plots.roc(fs.stats.roc(y, p), ax=new_axes()).lines[0].get_xydata()
    assert curve.tolist() == [[0, 0], [0, 0.5], [0.5, 0.5], [0.5, 1], [1, 1]]
    value = fs.stats.economic_value(y, p, ratios=[0.5, 0.2])
    assert fs.plots.economic_value(value, ax=new_axes()).lines[0].get_xydata().tolist() == [
        [0.2, pytest.approx(0.5)],
        [0.5, 0.5],
    ]
