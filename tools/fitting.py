"""Near-minimax polynomial and rational fits in high precision, written out as a Python module."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.dps = 60
ROOT = Path(__file__).resolve().parents[1]
Curve = Callable[[Any], Any]
Coefficients = tuple[float, ...]


def nodes(low: Any, high: Any, count: int = 120) -> list[Any]:
    """Chebyshev points of an interval."""
    return [low + (high - low) * (1 - mp.cospi((k + mp.mpf(0.5)) / count)) / 2 for k in range(count)]


def half_line(middle: Any, count: int = 120) -> list[Any]:
    """Points of (0, inf), half of them below `middle`."""
    return [middle * t / (1 - t) for t in nodes(0, 1, count)]


def _value(coefficients: Sequence[Any], x: Any) -> Any:
    return mp.fsum(c * x**k for k, c in enumerate(coefficients))


def fit(
    curve: Curve,
    points: Sequence[Any],
    degrees: tuple[int, int],
    at_zero: Any,
    weight: Curve = lambda x: 1,
) -> tuple[Coefficients, Coefficients, float]:
    """P, Q with P(0) = `at_zero` and Q(0) = 1, and the largest weighted relative error of P/Q as rounded.

    It solves P - f Q = 0 by least squares, dividing by the last Q (Sanathanan and Koerner) and moving
    weight to the points that err most (Lawson).
    """
    top, bottom = degrees
    exact = [curve(x) for x in points]
    scales = [weight(x) / abs(f) for x, f in zip(points, exact, strict=True)]
    terms = [
        [x**k for k in range(1, top + 1)] + [-f * x**k for k in range(1, bottom + 1)] + [f - at_zero]
        for x, f in zip(points, exact, strict=True)
    ]

    def errors(p: Sequence[Any], q: Sequence[Any]) -> list[Any]:
        cases = zip(points, exact, scales, strict=True)
        return [abs(_value(p, x) / _value(q, x) - f) * scale for x, f, scale in cases]

    emphasis, q = [mp.mpf(1)] * len(points), [1]
    for round_ in range(10):
        factors = [mp.sqrt(e) * s / _value(q, x) for e, s, x in zip(emphasis, scales, points, strict=True)]
        with mp.workdps(250):  # the normal equations square the condition number
            *columns, target = [
                [f * t for f, t in zip(factors, column, strict=True)] for column in zip(*terms, strict=True)
            ]
            gram = [[mp.fdot(a, b) for b in columns] for a in columns]
            solution = list(mp.lu_solve(gram, [mp.fdot(a, target) for a in columns]))
        p, q = [at_zero, *solution[:top]], [1, *solution[top:]]
        if round_ >= 3:
            emphasis = [e * error for e, error in zip(emphasis, errors(p, q), strict=True)]
            emphasis = [e / max(emphasis) for e in emphasis]
    rounded = tuple(map(float, p)), tuple(map(float, q))
    return *rounded, float(max(errors(*rounded)))


def write_module(
    path: str, script: str, fits: dict[str, tuple[str, Coefficients, Coefficients, float]]
) -> None:
    """Write fits, each a description and the result of `fit`, as constants: NAME, or NAME_P and NAME_Q."""
    lines = [f'"""Fitted coefficients, lowest power first. Written by {script}; do not edit."""']
    for name, (description, p, q, error) in fits.items():
        lines += ["", f"# {description}; relative error {error:.1e}."]
        lines += [f"{name} = {p}"] if len(q) == 1 else [f"{name}_P = {p}", f"{name}_Q = {q}"]
    (ROOT / path).write_text("\n".join(lines) + "\n")
    subprocess.run(["ruff", "format", "--quiet", ROOT / path], check=True)
