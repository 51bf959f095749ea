"""The scorecards that open a report of many groups."""

from contextlib import suppress
from functools import partial

from fastscore.calls.comparison import Comparison
from fastscore.plots.canvas import NothingToDraw
from fastscore.plots.scorecards import by_standing, card_of, draw_card, height_of
from fastscore.reports.galleries import Gallery
from fastscore.reports.pictures import picture

_MOST_CARDS = 3


def scorecards(comparison: Comparison) -> Gallery:
    """On the first loss: the best models against the baseline, or else the best against the next best."""
    best, *rest = names = by_standing(comparison)
    pairs = [(best, rival) for rival in rest]
    if comparison.baseline is not None:
        pairs = [(name, str(comparison.baseline)) for name in names if name != str(comparison.baseline)]
    pictures = []
    for model, baseline in pairs[:_MOST_CARDS]:
        with suppress(NothingToDraw):
            card = card_of(comparison, model, baseline, comparison.losses[:1], None, None)
            description = f"Scorecard of {model} against {baseline}"
            pictures.append(picture(partial(draw_card, card), description, whole_height=height_of(card)))
    return Gallery(
        "Scorecard",
        "By how many percent the mean loss lies below the rival's. Blue is better and red is worse. A "
        "triangle marks a difference that is clear within its group.",
        pictures,
    )
