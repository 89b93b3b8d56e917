#!/usr/bin/env python3
"""Derives the coefficients of wick's elementary functions, and prints src/ir/math_coefficients.h.

Each fit minimises the largest weighted error on a grid. Residuals are computed with mpmath and corrections with NumPy,
so a fit can be far more exact than a double. Coefficients are rounded one at a time, and the rest make up for it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np
from numpy.typing import NDArray

Real = Any  # mpmath has no types.
Function = Callable[[Real], Real]
Array = NDArray[np.float64]

GRID_POINTS = 240
LAWSON_STEPS = 60
SETTLING_STEPS = 8
SIGNIFICANT_BITS = {"f32": 24, "f64": 53}


@dataclass(frozen=True)
class Fit:
    """Approximates `target` by N(x) / D(x), where D(0) is 1. `weight` turns a difference into the error that counts."""

    name: str
    meaning: str
    target: Function
    weight: Function
    interval: tuple[float, float]
    degrees: dict[str, tuple[int, int]]  # Of N and D, for each type.


def least_maximum(matrix: Array, wanted: Array) -> Array:
    """Lawson's method: least squares, with ever more emphasis on the rows that err most."""
    scales = np.linalg.norm(matrix, axis=0)
    basis, triangle = np.linalg.qr(matrix / scales)
    emphasis = np.ones(len(wanted))
    for _ in range(LAWSON_STEPS):
        weighted = basis.T * emphasis
        solution = np.linalg.solve(weighted @ basis, weighted @ wanted)
        emphasis *= np.abs(basis @ solution - wanted)
        emphasis = emphasis / emphasis.max() + 1e-9
    return np.linalg.solve(triangle, solution) / scales


class Solver:
    def __init__(self, fit: Fit, dtype: str) -> None:
        low, high = fit.interval
        angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
        self.points = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
        self.targets = [fit.target(x) for x in self.points]
        self.weights = [fit.weight(x) for x in self.points]
        self.bits = SIGNIFICANT_BITS[dtype]
        above, below = fit.degrees[dtype]
        self.numerator = [mp.mpf(0)] * (above + 1)
        self.denominator = [mp.mpf(1)] + [mp.mpf(0)] * below
        terms = [(self.numerator, k) for k in range(above + 1)] + [(self.denominator, k) for k in range(1, below + 1)]
        self.free = sorted(terms, key=lambda term: term[1])

    def on_grid(self, coefficients: list[Real]) -> list[Real]:
        return [mp.fdot((c, x**k) for k, c in enumerate(coefficients)) for x in self.points]

    def errors(self) -> Array:
        rows = zip(
            self.weights, self.targets, self.on_grid(self.numerator), self.on_grid(self.denominator), strict=True
        )
        return np.array([w * (t - n / d) for w, t, n, d in rows], dtype=float)

    def improve(self) -> None:
        """Solves N - target * D = 0 for the free coefficients, weighted by the present D."""
        x, targets, weights, below = (
            np.array(values, dtype=float)
            for values in (self.points, self.targets, self.weights, self.on_grid(self.denominator))
        )
        columns = [weights / below * x**k * (1 if owner is self.numerator else -targets) for owner, k in self.free]
        for (owner, k), step in zip(self.free, least_maximum(np.array(columns).T, self.errors()), strict=True):
            owner[k] += float(step)

    def solve(self) -> None:
        for _ in range(SETTLING_STEPS if len(self.denominator) > 1 else 1):
            self.improve()
        while self.free:
            self.improve()
            owner, k = self.free.pop(0)
            with mp.workprec(self.bits):
                owner[k] = +owner[k]


def exp_tail(r: Real) -> Real:
    return (mp.expm1(r) - r) / r**2


def odd_tail(function: Function) -> Function:
    """T, where function(x) = x + x^3 T(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def odd_weight(function: Function) -> Function:
    return lambda z: z * mp.sqrt(z) / function(mp.sqrt(z))


def erf_exponent(a: Real) -> Real:
    return -mp.log(mp.erfc(a)) / a - 1


def erf_weight(a: Real) -> Real:
    return a * mp.erfc(a) / mp.erf(a)


def gelu_tail(h: Real) -> Real:
    return mp.erfc(mp.sqrt(2) * h)


def gelu_root(h: Real) -> Real:
    """Bent down at the end of the interval, so that the tail rounds to nothing beside 1 from there on."""
    return (gelu_tail(h) - 0.8 * gelu_tail(GELU_END) * (h / GELU_END) ** 16) ** 0.25


def erfc_factor(u: Real) -> Real:
    t = u + 0.5
    a = 2 / t - 2
    return mp.erfc(a) * mp.exp(a**2) / t


def erfinv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def odd_fit(name: str, function: Function, end: float, f32: int, f64: int) -> Fit:
    meaning = f"{name.lower()}(x) = x + x^3 P(x^2)"
    return Fit(name, meaning, odd_tail(function), odd_weight(function), (0, end), {"f32": (f32, 0), "f64": (f64, 0)})


def relative_fit(name: str, meaning: str, target: Function, interval: tuple[float, float], **degrees: int) -> Fit:
    return Fit(name, meaning, target, lambda x: 1 / target(x), interval, {key: (n, 0) for key, n in degrees.items()})


HALF_LN2 = 0.3467
ATANH_END = 0.02944  # The square of (sqrt(2) - 1) / (sqrt(2) + 1).
GELU_END = 2.6875

FITS = [
    Fit(
        "Exp",
        "exp(r) = 1 + r P(r)",
        lambda r: mp.expm1(r) / r,
        lambda r: abs(r) / mp.exp(r),
        (-HALF_LN2, HALF_LN2),
        {"f32": (4, 0), "f64": (10, 0)},
    ),
    Fit(
        "Expm1",
        "expm1(r) = r + r^2 P(r)",
        exp_tail,
        lambda r: abs(r**2 / mp.expm1(r)),
        (-HALF_LN2, HALF_LN2),
        {"f32": (4, 0), "f64": (10, 0)},
    ),
    odd_fit("Sinh", mp.sinh, 1, 2, 6),
    Fit(
        "Tanh",
        "tanh(r) = r + r^3 P(r^2)",
        odd_tail(mp.tanh),
        odd_weight(mp.tanh),
        (0, 0.03004),
        {"f32": (1, 0), "f64": (5, 0)},
    ),
    Fit(
        "Sin", "sin(r) = r + r^3 P(r^2)", odd_tail(mp.sin), odd_weight(mp.sin), (0, 2.6), {"f32": (3, 0), "f64": (7, 0)}
    ),
    Fit(
        "Log",
        "log1p(f) = f + f^2 P(f)",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: abs(f**2 / mp.log1p(f)),
        (-0.2929, 0.4143),
        {"f32": (7, 0)},
    ),
    Fit(
        "Atanh",
        "atanh(s) = s + s^3 P(s^2)",
        odd_tail(mp.atanh),
        odd_weight(mp.atanh),
        (0, ATANH_END),
        {"f64": (6, 0)},
    ),
    Fit(
        "ShortAtanh",
        "atanh(s) = s + s^3 P(s^2), for an f32 power",
        odd_tail(mp.atanh),
        odd_weight(mp.atanh),
        (0, ATANH_END),
        {"f64": (3, 0)},
    ),
    Fit(
        "LongAtanh",
        "atanh(s) = s + s^3 / 3 + s^5 P(s^2), for an f64 power",
        lambda z: (odd_tail(mp.atanh)(z) - mp.mpf(1) / 3) / z,
        lambda z: z**2,
        (0, ATANH_END),
        {"f64": (6, 0)},
    ),
    Fit("Erf", "erfc(a) = exp(-a - a P(a))", erf_exponent, erf_weight, (0, 4), {"f32": (7, 0)}),
    Fit("Erf", "erfc(a) = exp(-a - a N(a) / D(a))", erf_exponent, erf_weight, (0, 6), {"f64": (8, 7)}),
    Fit(
        "Gelu",
        "erfc(sqrt(2) h) = (1 + h P(h))^4",
        lambda h: (gelu_root(h) - 1) / h,
        lambda h: 4 * h * gelu_tail(h) ** 0.75 * min(2, max(1, 2 * h)),
        (0, GELU_END),
        {"f32": (7, 0)},
    ),
    odd_fit("Tan", mp.tan, 0.68, 6, 14),
    odd_fit("Asin", mp.asin, 0.25, 4, 11),
    odd_fit("Atan", mp.atan, 1, 7, 19),
    relative_fit("Erfc", "erfc(a) = t exp(-a^2) P(t - 1/2)", erfc_factor, (-0.4323, 0.5), f32=10, f64=24),
    relative_fit(
        "ErfinvCentre",
        "erfinv(x) = x P(w - 5/2), w = -log(1 - x^2)",
        lambda u: erfinv_ratio(u + 2.5),
        (-2.5, 2.5),
        f32=9,
    ),
    relative_fit("ErfinvTail", "erfinv(x) = x P(sqrt(w) - 3)", lambda u: erfinv_ratio((u + 3) ** 2), (-0.77, 1), f32=9),
]


def declaration(name: str, coefficients: list[Real]) -> str:
    return f"inline constexpr std::array k{name}{{\n" + "".join(f"    {float(c)!r},\n" for c in coefficients) + "};"


def section(fit: Fit, dtype: str) -> str:
    solver = Solver(fit, dtype)
    solver.solve()
    name = fit.name + dtype.upper()
    low, high = fit.interval
    comment = f"// {fit.meaning}, on [{low}, {high}]. Error {np.abs(solver.errors()).max():.1e}."
    if len(solver.denominator) == 1:
        return "\n".join([comment, declaration(name, solver.numerator)])
    parts = [declaration(name + "Numerator", solver.numerator), declaration(name + "Denominator", solver.denominator)]
    return "\n".join([comment, *parts])


def main() -> None:
    mp.mp.prec = 200
    print("// Written by scripts/fit_math.py. Each polynomial starts with its constant term.")
    print("#pragma once\n\n#include <array>\n\nnamespace wick::ir::coefficients {\n\n// clang-format off")
    print("\n\n".join(section(fit, dtype) for fit in FITS for dtype in fit.degrees))
    print("// clang-format on\n\n}  // namespace wick::ir::coefficients")


if __name__ == "__main__":
    main()
