"""What a score of vectors is asked for and is given, its limits, and what can be wrong with a row."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastscore.columns.status import INVALID
from fastscore.families import Ensemble, Forecast

MAX_MEMBERS = 100_000  # the energy score costs their square
MAX_VARIOGRAM_COMPONENTS = 10_000  # and the variogram score that of these

ENERGY, ENERGY_FAIR = "energy", "energy_fair"
VectorScore = str | float  # one of those two, or the order of a variogram score

# Why a row is invalid, by its status less INVALID.
FAULTS = (
    "loc must be finite, and scale finite and at least 0",
    "the members' weights must be finite, at least 0, not all 0, and the same in each component",
    "the weights of components and of pairs must be finite and at least 0",
    "the fair energy score needs at least two members",
    "the scale of a loss must be finite and above 0",
    "a value lies outside the domain of the transform",
    "the outcome and the ensemble must have the same components, and each component the same members",
)
BAD_SCALE, BAD_SHARES, BAD_WEIGHTS, ONE_MEMBER, BAD_UNIT, BAD_VALUE, MISSHAPEN = range(
    INVALID, INVALID + len(FAULTS)
)


class Task(NamedTuple):
    scores: Mapping[str, VectorScore]
    skip_missing: bool = False
    transform: str | None = None


def variogram_order(p: Any) -> float:
    if not isinstance(p, Real) or not 0 < float(p) < math.inf:
        raise ValueError(f"the order p of a variogram score must be a finite number above 0, not {p!r}")
    return float(p)


class Vectors(NamedTuple):
    """Arrays whose leading axes are rows and broadcast. All but the first two may be None."""

    y: Any  # (..., d)
    members: Any  # (..., d, m)
    loc: Any = None  # (..., d)
    scale: Any = None  # (..., d)
    member_weights: Any = None  # (..., d, m)
    weights: Any = None  # (..., d), of the components in the energy score
    pair_weights: Any = None  # (..., d, d), in the variogram score
    scaled_by: Any = None  # (..., d), the unit of each component

    def own_axes(self) -> dict[str, tuple[int, ...]]:
        """The shape within a row of each array that is given."""
        d, m = (1, 1, *self.members.shape)[-2:]
        shapes = (d,), (d, m), (d,), (d,), (d, m), (d,), (d, d), (d,)
        return {
            name: own
            for name, own in zip(self._fields, shapes, strict=True)
            if getattr(self, name) is not None
        }

    def row_shape(self) -> tuple[int, ...]:
        axes = self.own_axes()
        shapes = {name: np.shape(getattr(self, name)) for name in axes}
        try:
            whole = [np.broadcast_shapes(shapes[name], own) for name, own in axes.items()]
            fits = all(shape[-len(own) :] == own for shape, own in zip(whole, axes.values(), strict=True))
            if fits and shapes["y"][-1:] == axes["y"] and self.members.ndim > 1:
                return np.broadcast_shapes(
                    *(s[: -len(own)] for s, own in zip(whole, axes.values(), strict=True))
                )
        except ValueError:
            pass
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise ValueError(
            f"y must have the shape (..., d) and the members (..., d, m), but there are {listed}"
        )


def vectors_of(y: Any, forecast: Forecast) -> Vectors:
    """The arguments as they were given."""
    if not isinstance(forecast, Ensemble):
        raise ValueError(
            f"{type(forecast).__name__} says nothing of how components vary together, "
            "so the energy and variogram scores need an Ensemble"
        )
    given = forecast.given
    is_plain = all(type(given[name]) in (int, float) for name in ("loc", "scale"))
    moved = () if is_plain and (given["loc"], given["scale"]) == (0, 1) else ("loc", "scale")
    return Vectors(
        y, given["members"], member_weights=given["weights"], **{name: given[name] for name in moved}
    )


def check_size(task: Task, components: int, members: int) -> None:
    if members > MAX_MEMBERS:
        raise ValueError(f"a vector has {members:,} members, and the limit is {MAX_MEMBERS:,}")
    if components > MAX_VARIOGRAM_COMPONENTS and any(
        isinstance(score, float) for score in task.scores.values()
    ):
        raise ValueError(
            f"the variogram score visits all pairs of components, so it takes at most "
            f"{MAX_VARIOGRAM_COMPONENTS:,}, not {components:,}: score its parts, or use the energy score"
        )
