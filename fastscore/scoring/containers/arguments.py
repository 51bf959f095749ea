"""One call of an array function, whose arrays can be swapped for others. It pickles."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastscore.families.domains import Domain
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formula
from fastscore.families.parameters import Parameter, point
from fastscore.scoring.arrays import apply
from fastscore.scoring.job import Arguments


class Operand(NamedTuple):
    name: str
    value: Any
    vector: bool = False  # its last axis runs within a forecast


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
        found = [Operand(name, value) for name, (_, value) in self.extra.items()]

        def note(parameter: Parameter, value: Any) -> Any:
            found.append(Operand(parameter.name, value, parameter.vector))
            return value

        self.forecast.converted(note)
        return [*found, *(Operand("key", key) for key in self.keys)]

    def with_values(self, values: Mapping[int, Any]) -> Call:
        """The call with new values for some of its operands, by their places."""
        places: Iterator[int] = itertools.count()

        def swap(value: Any) -> Any:
            return values.get(next(places), value)

        extra = {name: (domain, swap(value)) for name, (domain, value) in self.extra.items()}
        forecast = self.forecast.converted(lambda _, value: swap(value))
        return replace(self, extra=extra, forecast=forecast, keys=tuple(map(swap, self.keys)))

    def run(self, **more: Any) -> Any:
        extra = {name: (point(domain), value) for name, (domain, value) in self.extra.items()}
        key = self.keys if len(self.keys) > 1 else next(iter(self.keys), None)
        return apply(self.formula, extra, self.forecast, key=key, **self.options | more)
