"""Which scores can rank models, and which of those need the models to be alike."""

from collections.abc import Sequence

from fastscore import scoring
from fastscore.calls.levels_and_edges import grid_name
from fastscore.families import Forecast
from fastscore.scoring.own_scores import OwnScore
from fastscore.scoring.plan import Plan

# Lower is not better for these. A forecast can bring its width, or any one part of the WIS, to 0 at will.
_NO_LOSSES = (
    *(scoring.pit, scoring.normal_score, scoring.coverage, scoring.width),
    *(scoring.dispersion, scoring.overprediction, scoring.underprediction),
)
_LOG_SCORES = ("log_score", "censored_likelihood", "conditional_likelihood")
_GRID_SCORES = {"levels": ("wis", "normalized_wis"), "edges": ("rps", "brier")}
_NO_LOSS_NAMES = ("mean_error", "variance", "rms_spread", "spread_skill")


def is_loss(score: OwnScore | str) -> bool:
    """A function of the user's own is taken to be one."""
    if isinstance(score, str):
        return not score.startswith((*(function.__name__ for function in _NO_LOSSES), *_NO_LOSS_NAMES))
    return getattr(score, "func", score) not in _NO_LOSSES  # a partial has it as `func`


def is_drawn(score: OwnScore | str) -> bool:
    return getattr(score, "func", score) in ("pit", scoring.pit, scoring.normal_score)


def default_losses(forecasts: Sequence[Forecast]) -> list[str]:
    """The default scores that all of the families have."""
    first, *others = (forecast.default_scores for forecast in forecasts)
    shared = [name for name in first if is_loss(name) and all(name in own for own in others)]
    if not shared:
        raise ValueError("these forecasts have no default score in common: name one, such as pinball_50")
    return shared


def asked_scores(plan: Plan) -> dict[str, OwnScore | str]:
    """The plan's scores, once each is known to have a mean."""
    for name, score in plan.definitions.items():
        if is_drawn(score):
            raise ValueError(f"{name} is not a loss, and has no mean to compare: diagnose tests it")
    return plan.definitions


def log_scores(plan: Plan) -> list[str]:
    named = plan.definitions.items()
    return [name for name, score in named if isinstance(score, str) and score.startswith(_LOG_SCORES)]


def grid_scores(plan: Plan) -> list[str]:
    """The scores that depend on the forecast's levels or edges."""
    grid = grid_name(plan.forecast) or ""
    logs = log_scores(plan) if grid == "edges" else []
    return [n for n, score in plan.definitions.items() if n in logs or score in _GRID_SCORES.get(grid, ())]
