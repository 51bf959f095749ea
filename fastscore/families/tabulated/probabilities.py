"""Scores of probabilities for ordered classes, from `position`: the number of the outcome's class."""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, minimum, splat, where
from fastscore.families.formulas import Formulas, Rule
from fastscore.families.items import Items, item, total
from fastscore.special.elementary import log

Shares = tuple[Lanes, Lanes, Lanes]


@inline
def whole(probs: Items) -> Lanes:
    return total(probs)


@inline
def sums_to_one(whole: Lanes) -> Mask:
    return (abs(whole - 1.0) < 0.005 + 1e-7) | (abs(whole - 100.0) < 0.5 + 1e-5)


@inline
def shares(probs: Items, position: Lanes) -> Shares:
    """The probability before, in and after a class, each summed apart so that a small one stays exact."""
    before, inside, after = splat(0.0), splat(0.0), splat(0.0)
    for number in range(probs.size):
        before += where(position > number, item(probs, number), 0.0)
        inside += where(position == number, item(probs, number), 0.0)
        after += where(position < number, item(probs, number), 0.0)
    summed = before + inside + after
    return before / summed, inside / summed, after / summed


@inline
def share_before(shares: Shares) -> Lanes:
    return shares[0]


@inline
def share_through(shares: Shares) -> Lanes:
    before, inside, after = shares
    return where(after > 0.0, minimum(1.0, before + inside), 1.0)


@inline
def logpdf(shares: Shares) -> Lanes:
    return log(shares[1])


@inline
def brier(probs: Items, whole: Lanes, position: Lanes, shares: Shares) -> Lanes:
    result = (shares[0] + shares[2]) * (shares[0] + shares[2])
    for number in range(probs.size):
        share = where(position == number, 0.0, item(probs, number) / whole)
        result += share * share
    return result


@inline
def rps(probs: Items, whole: Lanes, position: Lanes) -> Lanes:
    result, before, after = splat(0.0), splat(0.0), splat(0.0)
    for number in range(probs.size):
        before += item(probs, number) / whole
        result += where(position > number, before * before, 0.0)
    for number in range(probs.size - 1, -1, -1):
        after += item(probs, number) / whole
        result += where(position < number, after * after, 0.0)
    return result


CLASSES = Formulas(
    *(whole, shares, share_before, share_through, logpdf, brier, rps),
    pit_lower="share_before",
    pit_upper="share_through",
    rules=[Rule(sums_to_one, "probs must sum to 1 or to 100, within 0.5%", ("probs",))],
)
