"""What a summary holds."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property

from fastscore.scoring.pooled import Pooled, terms_of
from fastscore.summaries.totals import COUNT_FIELDS

HISTOGRAM = "pit_histogram"
_DIFFERENCES = {"by": "groups", "weighted": "weighting", "pooled": "scores", "scaled_by": "scaling"}


@dataclass(frozen=True)
class Layout:
    by: tuple[str, ...]
    scores: tuple[str, ...]
    bins: int  # 0 without the PIT
    weighted: bool
    scaled_by: str | None = None
    transform: str | None = None
    pooled: Mapping[str, Pooled] = field(default_factory=dict)  # the scores that are made of other means

    def __post_init__(self) -> None:
        for name, uses in Counter(self.columns).items():
            if uses > 1:
                raise ValueError(f"the summary would have two columns named {name!r}: rename one of them")

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """Whose moments are kept."""
        return terms_of(self.scores, self.pooled)

    @property
    def spreads(self) -> dict[str, str]:
        """The column of the standard deviation, for each score that rows have."""
        return {score: f"{score}_std" for score in self.scores if score not in self.pooled}

    @property
    def columns(self) -> list[str]:
        spreads = self.spreads
        moments = [name for score in self.scores for name in (score, spreads.get(score)) if name is not None]
        return [*self.by, *COUNT_FIELDS, *moments, *([HISTOGRAM] if self.bins else [])]

    def check_same(self, other: "Layout") -> None:
        if self == other:
            return
        name = next(one.name for one in fields(self) if getattr(self, one.name) != getattr(other, one.name))
        raise ValueError(
            f"cannot merge summaries of different {_DIFFERENCES.get(name, name)}: "
            f"{name}={getattr(self, name)!r} and {name}={getattr(other, name)!r}"
        )
