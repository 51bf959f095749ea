import numpy as np
import pytest

import fastscore as fs
from fastscore.families.formulas import term
from fastscore.scoring.arrays import apply_method
from fastscore.special import elementary

RNG = np.random.default_rng(0)
SIZES = np.concatenate(
    [10 ** RNG.uniform(-323, 308, 2000), RNG.uniform(0, 2, 2000), RNG.uniform(0, 750, 2000)]
)
POINTS = np.concatenate([SIZES, -SIZES, [0, -1, 1, np.inf, -np.inf, 709.78, -745.1]])


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p"])
def test_within_a_few_units_of_the_last_place(name):
    got = apply_method(term(getattr(elementary, name), x="y"), POINTS, fs.Normal(loc=0.0, scale=1.0))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(got, getattr(np, name)(POINTS), rtol=7e-16, atol=5e-324)
