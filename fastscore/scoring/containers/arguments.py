"""One call of an array function, whose arrays can be swapped for others. It pickles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastscore.families.domains import Domain
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formula
from fastscore.families.parameters import point
from fastscore.scoring.alignment import Operand, operands_of, with_values
from fastscore.scoring.arrays import apply
from fastscore.scoring.job import Arguments


@dataclass(frozen=True)
class Call:
    formula: Formula
    extra: dict[str, tuple[Domain, Any]]  # not `Parameter`s: kernels are found by their identity
    forecast: Forecast
    keys: tuple[Any, ...]
    options: dict[str, Any]

    @classmethod
    def of(
        cls, formula: Formula, extra: Arguments, forecast: Forecast, key: Any, options: dict[str, Any]
    ) -> Call:
        several = isinstance(key, tuple | list) and key and all(np.ndim(part) for part in key)
        keys = () if key is None or options["seed"] is None else tuple(key) if several else (key,)
        domains = {name: (parameter.domain, value) for name, (parameter, value) in extra.items()}
        return cls(formula, domains, forecast, keys, options)

    def operands(self) -> list[Operand]:
        return [
            *(Operand(name, value) for name, (_, value) in self.extra.items()),
            *operands_of(self.forecast),
            *(Operand("key", key, vector=hasattr(key, "columns")) for key in self.keys),
        ]

    def with_values(self, values: Mapping[int, Any]) -> Call:
        """The call with new values for some of its operands, by their places."""
        new = (values.get(place, operand.value) for place, operand in enumerate(self.operands()))
        extra = {name: (domain, next(new)) for name, (domain, _) in self.extra.items()}
        return replace(self, extra=extra, forecast=with_values(self.forecast, new), keys=tuple(new))

    def run(self, **more: Any) -> Any:
        extra = {name: (point(domain), value) for name, (domain, value) in self.extra.items()}
        key = self.keys if len(self.keys) > 1 else next(iter(self.keys), None)
        return apply(self.formula, extra, self.forecast, key=key, is_aligned=True, **self.options | more)
