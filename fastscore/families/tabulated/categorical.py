from typing import Any

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, maximum, splat, where
from fastscore.families.derived import LOGS_OF_CDF_LEFT
from fastscore.families.domains import INEXACT, LABEL, NON_NEGATIVE, TEXT_CODES
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Formulas, Rule, term
from fastscore.families.items import Items, item, same_length
from fastscore.families.parameters import Values, parameter, setting
from fastscore.families.shortfall import from_overhang
from fastscore.families.tabulated.probabilities import CLASSES
from fastscore.families.tabulated.ranks import LEVEL_SLACK
from fastscore.special.elementary import INF, NAN


@inline
def match(y: Lanes, categories: Items) -> tuple[Lanes, Lanes]:
    """How many categories equal y, and the position of one that does."""
    matches, found = splat(0.0), splat(NAN)
    for number in range(categories.size):
        matches += where(item(categories, number) == y, 1.0, 0.0)
        found = where(item(categories, number) == y, number, found)
    return matches, found


@inline
def position(match: tuple[Lanes, Lanes]) -> Lanes:
    return match[1]


@inline
def is_category(match: tuple[Lanes, Lanes]) -> Mask:
    return match[0] == 1.0


@inline
def is_exact(y: Lanes) -> Mask:
    return (abs(y) < INEXACT) | (y >= TEXT_CODES) | (y == -INF)


@inline
def is_number_line(categories: Items) -> Mask:
    rising = item(categories, 0) < TEXT_CODES
    for number in range(1, categories.size):
        category = item(categories, number)
        rising &= ~((category <= item(categories, number - 1)) | (category >= TEXT_CODES))
    return rising


@inline
def place(y: Lanes, categories: Items, match: tuple[Lanes, Lanes]) -> Lanes:
    """The position of y, or a half for a number between categories. Infinity is beyond any category."""
    below = splat(-0.5)
    for number in range(categories.size):
        below += where(item(categories, number) < y, 1.0, 0.0)
    return where(match[0] > 0.0, match[1], below)


@inline
def has_place(y: Lanes, is_category: Mask, is_number_line: Mask) -> Mask:
    return is_category | (is_number_line & (y < TEXT_CODES)) | (y - y != 0.0)


@inline
def quantile(level: Lanes, probs: Items, whole: Lanes, categories: Items) -> Lanes:
    chosen, passed = splat(NAN), splat(0.0)
    for number in range(probs.size):
        short = (passed < level * whole * LEVEL_SLACK) | (passed == 0.0) | (level == 1.0)
        chosen = where(short & (item(probs, number) > 0.0), item(categories, number), chosen)
        passed += item(probs, number)
    return chosen


@inline
def mean(probs: Items, whole: Lanes, categories: Items) -> Lanes:
    result = splat(0.0)
    for number in range(probs.size):
        result += where(
            item(probs, number) > 0.0, item(probs, number) / whole * item(categories, number), 0.0
        )
    return result


@inline
def variance(probs: Items, whole: Lanes, categories: Items, mean: Lanes) -> Lanes:
    result = splat(0.0)
    for number in range(probs.size):
        gap = item(categories, number) - mean
        result += where(item(probs, number) > 0.0, item(probs, number) / whole * gap * gap, 0.0)
    return result


@inline
def beyond(quantile: Lanes, tail_side: Lanes, probs: Items, whole: Lanes, categories: Items) -> Lanes:
    result = splat(0.0)
    for number in range(probs.size):
        result += maximum(item(probs, number) * (tail_side * (item(categories, number) - quantile)), 0.0)
    return result / whole


@inline
def log_score(mass: Lanes) -> Lanes:
    return 0.0 - mass


_NUMERIC = "this needs categories that are numbers in rising order"
_NO_CATEGORY = "the outcome must be exactly one of the categories"
_EVENTS = ("is_below", "is_at_most")
_ORDERED = CLASSES.extended(
    *(match, position, is_category, is_number_line, place, has_place, quantile, mean, variance, beyond),
    shortfall=from_overhang,
    **LOGS_OF_CDF_LEFT,
    log_score=term(log_score, mass=CLASSES.named["logpdf"]),
    logpdf=term(CLASSES.named["logpdf"], position="place"),
    cdf=term("share_through", position="place"),
    cdf_left=term("share_before", position="place"),
    rules=[
        Rule(
            term(same_length, first="probs", second="categories"),
            "each category needs one probability",
            ("probs", "categories"),
        ),
        Rule(
            is_exact,
            "numbers from 2^53 on cannot be told apart: make them text",
            ("y",),
            needed_by="position",
        ),
        Rule(is_category, _NO_CATEGORY, ("y", "categories"), needed_by="position"),
        Rule(has_place, "the point must be one of the categories", ("y", "categories"), needed_by="place"),
        Rule(is_number_line, _NUMERIC, ("categories",), needed_by="quantile"),
        Rule(is_number_line, _NUMERIC, ("categories",), needed_by="mean"),
        *(Rule(is_number_line, _NUMERIC, ("categories",), needed_by=event) for event in _EVENTS),
        *(Rule(is_category, _NO_CATEGORY, ("y", "categories"), needed_by=event) for event in _EVENTS),
    ],
)
_NEEDS_ORDER = ("rps", "pit", "pit_lower", "pit_upper", "cdf", "cdf_left")
_UNORDERED = Formulas(
    rules=_ORDERED.rules,
    **{name: formula for name, formula in _ORDERED.named.items() if name not in _NEEDS_ORDER},
)


class Categorical(Forecast):
    """Probabilities `probs` for `categories`, which are text or numbers and are listed in their order.

    The Brier score is the sum of (p_k - 1{y = k})^2 (Brier 1950), and the RPS the same sum for the cumulative
    probabilities (Epstein 1969). With `ordered=False` there is no RPS or PIT. In a long table, `member_id`
    names the column that holds each row's category.

    Args:
        probs: a list in each row that sums to 1 or to 100, within 0.5%.
        categories: the outcome that each probability is for.

    Examples:
        >>> import fastscore as fs
        >>> outlook = fs.Categorical(probs=[0.2, 0.5, 0.3], categories=["below", "near", "above"])
        >>> fs.rps(["near", "above"], outlook).round(2)
        array([0.13, 0.53])
    """

    probs: Values = parameter(NON_NEGATIVE, vector=True, stretches=False, named_by="categories")
    categories: Values = parameter(LABEL, vector=True, padding=NAN, stretches=False)
    ordered: bool = setting(default=True)
    member_id: str | None = setting(default=None)

    outcomes = LABEL
    discrete = True

    @property
    def default_scores(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("log_score", "pit") if self.ordered else ("log_score",)

    @property
    def advice(self) -> Any:  # type: ignore[override]
        order = "The categories have no order: list them in categories=, and name their column in member_id="
        return {"crps": "For ordered categories use rps", **dict.fromkeys(_NEEDS_ORDER, order)}

    def check(self) -> None:
        listed = self.categories if isinstance(self.categories, list | tuple) else ()
        flat = [category for category in listed if isinstance(category, str | int | float)]
        if len(set(flat)) < len(flat):
            raise ValueError(f"categories must all differ, but they are {listed}")

    def model(self) -> Model:
        return Model(_ORDERED if self.ordered else _UNORDERED, self.arguments())
