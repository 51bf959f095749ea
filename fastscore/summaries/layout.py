"""What a summary holds."""

from collections import Counter
from dataclasses import dataclass, fields

from fastscore.summaries.totals import COUNT_FIELDS

HISTOGRAM = "pit_histogram"


@dataclass(frozen=True)
class Layout:
    by: tuple[str, ...]
    scores: tuple[str, ...]
    bins: int  # 0 without the PIT
    weighted: bool

    def __post_init__(self) -> None:
        for name, uses in Counter(self.columns).items():
            if uses > 1:
                raise ValueError(f"the summary would have two columns named {name!r}: rename one of them")

    @property
    def columns(self) -> list[str]:
        moments = [name for score in self.scores for name in (score, f"{score}_std")]
        return [*self.by, *COUNT_FIELDS, *moments, *([HISTOGRAM] if self.bins else [])]

    def check_same(self, other: "Layout") -> None:
        if self == other:
            return
        name = next(
            field.name for field in fields(self) if getattr(self, field.name) != getattr(other, field.name)
        )
        what = {"by": "groups", "weighted": "weighting"}.get(name, name)
        raise ValueError(
            f"cannot merge summaries of different {what}: "
            f"{name}={getattr(self, name)!r} and {name}={getattr(other, name)!r}"
        )
