import numpy as np
import pytest

from fastscore import stats

nan, inf = np.nan, np.inf


@pytest.mark.parametrize(
    ("losses", "expected"),
    [
        ([[1, 2, 4], [3, 6, 12]], [0.5, 1, 2]),
        # The second model skipped the hard case, which must not flatter it.
        ([[1, 4], [1000, nan]], [0.5, 2]),
        ([[1, 4, nan], [nan, nan, 3]], [0.5, 2, nan]),
        ([[1, 4, inf]], [0.5, 2, inf]),
        ([[1, inf]], [nan, inf]),
        ([[inf, inf]], [nan, nan]),
        ([[1, 0]], [nan, 0]),
        ([[1, 4, 0]], [0.5, 2, 0]),
    ],
)
def test_relative_skill(losses, expected):
    np.testing.assert_allclose(stats.relative_skill(losses), expected)


def test_negative_losses_have_no_ratio():
    with pytest.raises(ValueError, match="not be negative"):
        stats.relative_skill([[1, -2]])
