from typing import Any, ClassVar

import numpy as np

from fastscore.compilation import inline
from fastscore.compilation.lanes import (
    WIDTH,
    Lanes,
    Mask,
    any_lane,
    as_bits,
    floor,
    fma,
    maximum,
    minimum,
    splat,
    where,
)
from fastscore.families.derived import COARSE_PIT
from fastscore.families.domains import FINITE, PROBABILITY
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Rule, term
from fastscore.families.items import Items, item, same_length
from fastscore.families.parameters import Values, parameter
from fastscore.families.prepared import shared_sample
from fastscore.families.sorting import sort_pairs
from fastscore.families.tabulated.level_names import is_pattern, levels_in
from fastscore.families.transforms import transformed
from fastscore.special.elementary import INF, NAN

Table = tuple[Items, Items, Lanes]

# Levels this close are the same level. It covers 0.1 + 0.2, and levels stored as float32.
_SAME_LEVEL = 1e-7
_LEAST_STEP = 1e-12
_SHRINK = 2.0**-21


@inline
def _least_step(levels: Items) -> Lanes:
    least = splat(INF)
    for position in range(1, levels.size):
        least = minimum(item(levels, position) - item(levels, position - 1), least)
    return least


@inline
def table(levels: Items, values: Items) -> Table:
    """Levels and values in order of level, and the least step from a level to the next."""
    least = _least_step(levels)
    if any_lane(least < 0.0):
        sort_pairs(levels, values)
        least = _least_step(levels)
    return levels, values, least


@inline
def _ladder_items(ladder: Any, values: Items) -> Items:
    count = len(ladder) // WIDTH
    return Items(ladder, min(count, values.size), splat(count), values.valid, values.missing, False, True)


@inline
def _ordered_table(levels: Items, values: Items) -> Table:
    return levels, values, splat(INF)


@inline
def has_distinct_levels(table: Table) -> Mask:
    return table[2] > _LEAST_STEP


@inline
def crossing(table: Table) -> Lanes:
    """1 where a quantile lies below that of a lower level, and otherwise 0."""
    levels, values, _ = table
    result = splat(0.0)
    for position in range(1, levels.size):
        result = where(item(values, position) < item(values, position - 1), 1.0, result)
    return result


@inline
def wis(y: Lanes, table: Table) -> Lanes:
    levels, values, _ = table
    result = splat(0.0)
    for position in range(levels.size):
        # The error is shrunk so that no sum overflows. Padding and 0 inf drop out in `maximum`.
        level, error = item(levels, position), fma(-_SHRINK, item(values, position), _SHRINK * y)
        result += maximum(error * where(as_bits(error) < 0, level - 1.0, level), 0.0)
    return result / (levels.length * (0.5 * _SHRINK))


@inline
def parts(y: Lanes, table: Table) -> tuple[Lanes, Lanes, Lanes]:
    """Dispersion, overprediction and underprediction.

    The lowest sum(1 - level) quantiles count as lower bounds and the rest as upper bounds, which makes y
    drop out of the dispersion. With symmetric levels these are the parts of Bracher et al. (2021).
    """
    levels, values, _ = table
    lower_bounds = splat(0.0)
    for position in range(levels.size):
        lower_bounds += maximum(1.0 - item(levels, position), 0.0)
    nearest = 0.5 * floor(2.0 * lower_bounds + 0.5)
    lower_bounds = where(abs(lower_bounds - nearest) < _SAME_LEVEL * levels.length, nearest, lower_bounds)
    centre = item(values, 0)
    for position in range(1, levels.size):
        centre = where(lower_bounds > position, item(values, position), centre)
    spread, over, under, unit = splat(0.0), splat(0.0), splat(0.0), 4.0 / levels.length
    for position in range(levels.size):
        level, half = item(levels, position), 0.5 * item(values, position)
        low = minimum(1.0, maximum(0.0, lower_bounds - position))
        spread += where(level < INF, ((1.0 - low) - level) * unit * (half - 0.5 * centre), 0.0)
        over += maximum(low * unit * (half - 0.5 * y), 0.0)
        under += where(level < INF, maximum((1.0 - low) * unit * (0.5 * y - half), 0.0), 0.0)
    return spread, over, under


@inline
def dispersion(parts: tuple[Lanes, ...]) -> Lanes:
    return parts[0]


@inline
def overprediction(parts: tuple[Lanes, ...]) -> Lanes:
    return parts[1]


@inline
def underprediction(parts: tuple[Lanes, ...]) -> Lanes:
    return parts[2]


@inline
def neighbours(y: Lanes, table: Table) -> tuple[Lanes, Lanes]:
    """The levels on either side of y. Counting puts crossing quantiles in order."""
    levels, values, _ = table
    below, up_to = splat(0.0), splat(0.0)
    for position in range(levels.size):
        value = item(values, position)
        below += where(value < y, 1.0, 0.0)
        up_to += where(value <= y, 1.0, 0.0)
    lower, upper = splat(0.0), splat(1.0)
    for position in range(levels.size):
        lower = where(below > position, item(levels, position), lower)
        upper = where(up_to == position, minimum(1.0, item(levels, position)), upper)
    return lower, upper


@inline
def pit_lower(neighbours: tuple[Lanes, Lanes]) -> Lanes:
    return neighbours[0]


@inline
def pit_upper(neighbours: tuple[Lanes, Lanes]) -> Lanes:
    return neighbours[1]


@inline
def quantile(level: Lanes, table: Table) -> Lanes:
    levels, values, _ = table
    chosen, nearest = splat(NAN), splat(_SAME_LEVEL)
    for position in range(levels.size):
        distance = abs(item(levels, position) - level)
        chosen = where(distance < nearest, item(values, position), chosen)
        nearest = minimum(distance, nearest)
    return chosen


@inline
def has_level(level: Lanes, table: Table) -> Mask:
    found = quantile(level, table)
    return found == found


_NO_LEVEL = "each level that a score needs must be among the levels (coverage_90 needs 0.05 and 0.95)"
_ANY_LEVELS = COARSE_PIT.extended(
    *(table, crossing, wis, parts, dispersion, overprediction, underprediction),
    *(neighbours, pit_lower, pit_upper, quantile),
    rules=[
        Rule(
            term(same_length, first="levels", second="values"),
            "each value needs one level",
            ("values", "levels"),
        ),
        Rule(has_distinct_levels, "no level may occur twice", ("levels",)),
        Rule(has_level, _NO_LEVEL, ("levels",), "quantile"),
    ],
)
_ORDERED_LEVELS = _ANY_LEVELS.extended(levels=_ladder_items, table=_ordered_table)


class Quantiles(Forecast):
    """Quantiles: `values` at the probabilities `levels`, which may be in any order.

    WIS = (2/m) sum (1{y < q_i} - level_i)(q_i - y), twice the mean pinball loss (Bracher, Ray, Gneiting and
    Reich 2021). Crossing quantiles are scored as given and counted. Nothing is interpolated between levels.

    In a table, `values` may be a pattern such as "q*", or a list of columns. Without `levels`, those are read
    from the names: `q0.05`, `0.05`, `p5`, or `lo-90` and `hi-90`.

    Args:
        values: a list of quantiles in each row.
        levels: their probabilities, for all rows or for each. None may occur twice.

    Examples:
        >>> import fastscore as fs
        >>> fs.wis([100, 140], fs.Quantiles(values=[80, 100, 130], levels=[0.05, 0.5, 0.95])).round(2)
        array([ 1.67, 21.67])
    """

    values: Values = parameter(FINITE, vector=True, padding=NAN, stretches=False, named_by="levels")
    levels: Values = parameter(PROBABILITY, vector=True, padding=INF, stretches=False, default=None)

    may_cross = True
    default_scores = ("wis",)
    advice: ClassVar = dict.fromkeys(
        (
            "crps",
            "log_score",
            "cdf",
            "logpdf",
            "mean",
            "variance",
            "expected_shortfall",
            "squared_error",
            "normalized_crps",
        ),
        "A few quantiles do not fix a distribution: use wis, which approximates the CRPS",
    )

    def check(self) -> None:
        if self.levels is not None:
            return
        values = self.values
        if is_pattern(values):  # it stands for the levels too, until a table's columns are known
            self._given["levels"] = values
        elif isinstance(values, list | tuple) and values and all(isinstance(name, str) for name in values):
            self._given["levels"] = levels_in(values)
        else:
            raise TypeError("Quantiles needs levels=")

    def model(self) -> Model:
        levels = shared_sample(self.levels)
        if (
            levels is None
            or not len(levels)
            or not (levels[0] >= 0 and levels[-1] <= 1 and (np.diff(levels) > _LEAST_STEP).all())
        ):
            return Model(_ANY_LEVELS, self.arguments())
        # Levels that all rows share, sound and in order, need not be read and checked again for each.
        return Model(
            _ORDERED_LEVELS, {"values": self.arguments()["values"], "ladder": (None, levels.repeat(WIDTH))}
        )

    def transformed_model(self, transform: str) -> Model:
        formulas, arguments = self.model()
        return Model(transformed(formulas, "values", transform), arguments)
