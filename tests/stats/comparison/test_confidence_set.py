import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fastscore import stats
from fastscore.stats.comparison.bootstrap import BlockMeans, resampled_errors, variance_quality
from fastscore.stats.comparison.eliminations import eliminate
from tests.stats import reference


@pytest.fixture
def losses():
    return reference.inputs("mcs_stationary/range")["losses"]


def confidence_set(losses, **options):
    return stats.model_confidence_set(losses, **{"reps": 500, "seed": 1, **options})


@pytest.mark.parametrize("statistic", ["range", "max"])
def test_reference_on_fixed_resamples(losses, statistic):
    case = f"mcs_fixed/{statistic}"
    starts = reference.inputs(case)["block_starts"]
    errors = BlockMeans(losses).errors(starts, np.full(starts.shape, 10))
    order, pvalues = eliminate(losses.mean(axis=0), errors, statistic)
    reference.check(case, pvalues=pvalues, elimination_order=order)


@pytest.mark.parametrize("statistic", ["range", "max"])
def test_reference_stationary(losses, statistic):
    case = f"mcs_stationary/{statistic}"
    reference.check(case, pvalues=confidence_set(losses, **reference.options(case)).pvalues)


@pytest.mark.parametrize("bootstrap", ["stationary", "circular"])
def test_predicted_quality_of_the_bootstrap_variance(bootstrap):
    walks = np.random.default_rng(0).standard_normal((64, 2000)).cumsum(axis=0)
    overlapping_means = (walks[4:] - walks[:-4]) / 4
    (errors,) = resampled_errors([overlapping_means], bootstrap=bootstrap, block=6, reps=1000, seed=0)
    ratios = 60 * np.mean(errors**2, axis=0)
    retained, df = variance_quality(60, bootstrap=bootstrap, block=6, horizon=4)
    assert ratios.mean() == pytest.approx(retained, rel=0.05)
    assert 2 * ratios.mean() ** 2 / ratios.var() == pytest.approx(df, rel=0.15)


def test_the_reported_seed_reproduces_the_result(losses):
    first = confidence_set(losses, seed=None)
    np.testing.assert_array_equal(confidence_set(losses, seed=first.seed).pvalues, first.pvalues)


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pa.table])
def test_named_columns(losses, container):
    result = confidence_set(container(dict(zip("abcd", losses.T, strict=True))), block=10)
    assert (result.included, result.elimination_order) == (("c",), ("a", "b", "d", "c"))


@pytest.mark.parametrize("statistic", ["range", "max"])
class TestDegenerateInput:
    def test_identical_columns_share_their_fate(self, losses, statistic):
        expected = confidence_set(losses, statistic=statistic).pvalues
        repeated = np.column_stack([losses, losses[:, 2], np.nextafter(losses[:, 1], 9)])
        result = confidence_set(repeated, statistic=statistic)
        np.testing.assert_array_equal(result.pvalues, expected[[0, 1, 2, 3, 2, 1]])

    def test_all_identical(self, statistic):
        assert confidence_set(np.zeros((30, 3)), statistic=statistic).pvalues.tolist() == [1, 1, 1]

    def test_constant_difference_is_decisive(self, statistic):
        assert confidence_set(np.ones((30, 3)) * [2, 1, 3], statistic=statistic).included == (1,)

    def test_infinite_loss_leaves_the_set(self, losses, statistic):
        expected = confidence_set(losses[:, 1:], statistic=statistic).pvalues
        losses[5, 0] = np.inf
        result = confidence_set(losses, statistic=statistic)
        np.testing.assert_array_equal(result.pvalues, [np.nan, *expected])
        assert 0 not in result.included
        assert "infinite" in result.note

    @pytest.mark.parametrize("scale", [1e-250, 1e250])
    def test_scale_does_not_matter(self, losses, statistic, scale):
        expected = confidence_set(losses, statistic=statistic).pvalues
        np.testing.assert_array_equal(confidence_set(losses * scale, statistic=statistic).pvalues, expected)


def test_a_time_that_one_model_lacks_counts_for_none(losses):
    losses[7] = [np.nan, 0.0, 1e6, np.inf]
    result = confidence_set(losses)
    assert (result.n, result.elimination_order[-1], result.note) == (159, 2, "")


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (np.ones(50), {}, "two or more models"),
        (np.ones((50, 2)), {"horizon": 60}, "horizon of 60"),
        (np.ones((50, 2)), {"block": 30}, "blocks of 30"),
        (np.full((50, 2), np.inf), {}, "every model has an infinite loss"),
        (np.ones((50, 2)), {"alpha": 10}, "alpha must"),
        (np.ones((50, 2)), {"statistic": "R"}, "unknown statistic"),
        ({"a": [1, 2], "b": [1]}, {}, "same number of rows"),
    ],
)
def test_bad_input(given, options, message):
    with pytest.raises(ValueError, match=message):
        confidence_set(given, **options)


def test_one_huge_loss_does_not_hide_the_differences_between_the_other_models():
    good, extra = np.random.default_rng(0).random((2, 240))
    losses = {"wild": np.append(1e30, good[1:]), "good": good, "bad": good + extra}
    assert confidence_set(losses).pvalues[1:].tolist() == [1, 0]


def test_a_list_of_series_is_not_read_as_a_few_times_of_many_models():
    series = list(np.random.default_rng(0).random((3, 50)))
    for function in (confidence_set, stats.relative_skill):
        with pytest.raises(ValueError, match="lists 3 series"):
            function(series)
    named = stats.relative_skill(dict(zip("abc", series, strict=True)))
    np.testing.assert_allclose(named, stats.relative_skill(np.column_stack(series)))
