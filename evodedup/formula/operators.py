"""Every operator, defined once: its value, its bounds, its text and its SQL.

There is no subtraction or negation: `a - b` is `a + -1 * b`, which gives exactly the same float.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial, reduce
from operator import add, mul
from typing import Any

import numpy as np

# A value is a scalar, or an array with one element per pair. Constants stay Python floats, which numpy casts to the
# array's precision, so float32 evidence is never widened.
Value = Any
Interval = tuple[Value, Value]
"""(lowest, highest) possible value. If the value is known exactly, both entries are the same object."""

LARGEST_CONSTANT = 1e38  # the gap between any two constants still fits a float32
SMALLEST_DIVISOR = 2.0**-20  # x / d is defined as 1 if |d| is below this; about 1e-6, and exact in float32 and float64
LARGEST_EXPONENT = 60.0  # `exp` clips its argument to this, so that the result stays a normal float32
CURVE_SLACK = 2.0**-20  # relative widening of bounds, as numpy's exp and tanh are monotone only up to rounding


class Binding(IntEnum):
    """Operator precedence, from lowest to highest. It decides where brackets go."""

    CONDITION = 0
    SUM = 1
    PRODUCT = 2
    ATOM = 3


@dataclass(frozen=True)
class Notation:
    """How an operator is written: a template with a slot per argument, or with one slot if there is a `joiner`."""

    template: str
    joiner: str = ""
    binding: Binding = Binding.ATOM
    slots: tuple[Binding, ...] = (Binding.CONDITION,)
    """For each argument, the lowest precedence that needs no brackets. The last entry repeats for further arguments."""


@dataclass(frozen=True)
class Operator:
    arity: int | None
    """None means two or more arguments, which are combined two at a time from the left."""
    function: Callable[..., Value]
    bounds: Callable[..., Interval]
    """Given `function` and an interval for each argument, returns an interval that encloses the result."""
    text: Notation
    sql: Notation
    """The SQL notation, valid in both DuckDB and PostgreSQL."""


def apply(name: str, args: Iterable[Value]) -> Value:
    """The value of an operator. Call it inside `trapping_overflow()`."""
    operator = OPERATORS[name]
    # `reduce` keeps a running total, so a long sum never holds all its terms in memory.
    return _finite(operator.function, *args) if operator.arity else reduce(partial(_finite, operator.function), args)


def enclose(name: str, args: Iterable[Interval]) -> Interval:
    """An interval that encloses the value of an operator. Call it inside `trapping_overflow()`."""
    operator = OPERATORS[name]

    def step(*intervals: Interval) -> Interval:
        if all(low is high for low, high in intervals):
            return (_finite(operator.function, *(low for low, _ in intervals)),) * 2
        return operator.bounds(operator.function, *intervals)

    return step(*args) if operator.arity else reduce(step, args)


def trapping_overflow() -> np.errstate:
    """Makes numpy raise on overflow, so that only the rare operation that overflows pays for clamping."""
    return np.errstate(all="ignore", over="raise")


def constant(value: float) -> float:
    """The number as a Python float, clamped to what a float32 can hold."""
    if -LARGEST_CONSTANT <= value <= LARGEST_CONSTANT:
        return float(value)
    return LARGEST_CONSTANT if value > 0 else -LARGEST_CONSTANT


def _finite(function: Callable[..., Value], *args: Value) -> Value:
    """Calls the function, and clamps an overflow to the largest float. An infinity could later turn into NaN."""
    try:
        result = function(*args)
    except FloatingPointError:
        with np.errstate(over="ignore"):
            result = np.nan_to_num(function(*args))
    if type(result) is not np.ndarray and all(type(arg) is float for arg in args):
        return constant(result)
    return result


def _divide(dividend: Value, divisor: Value) -> Value:
    quotient = np.ones(np.broadcast(dividend, divisor).shape, np.result_type(dividend, divisor))
    return np.divide(dividend, divisor, out=quotient, where=abs(divisor) >= SMALLEST_DIVISOR)[()]


def _clip(x: Value, low: Value, high: Value) -> Value:
    return np.minimum(np.maximum(x, low), high)


def _exp(x: Value) -> Value:
    return np.exp(_clip(x, -LARGEST_EXPONENT, LARGEST_EXPONENT))


def _sigmoid(x: Value) -> Value:
    return 1 / (1 + _exp(-x))


def _relu(x: Value) -> Value:
    return np.maximum(x, 0.0)


def _ramp(x: Value, low: Value, high: Value) -> Value:
    # Round `low` and `high` to x's dtype first, so the ramp reaches exactly 1. If they become equal, use a step.
    rounded = np.result_type(x).type
    low, high = rounded(low), rounded(high)
    return (_clip(x, low, high) - low) / (high - low) if low < high else rounded(x > low)


def _condition(x: Value, threshold: Value, above: Value, otherwise: Value) -> Value:
    dtype = np.result_type(x, threshold, above, otherwise)
    return np.where(x > threshold, np.asarray(above, dtype), np.asarray(otherwise, dtype))[()]


def _rising(function: Callable[..., Value], *args: Interval) -> Interval:
    """Bounds of a function that is non-decreasing in every argument."""
    lows, highs = zip(*args, strict=True)
    return _finite(function, *lows), _finite(function, *highs)


def _curve_bounds(function: Callable[..., Value], x: Interval) -> Interval:
    low, high = _rising(function, x)
    return low - abs(low) * CURVE_SLACK, high + abs(high) * CURVE_SLACK


def _hull(values: list[Value]) -> Interval:
    return reduce(partial(_finite, np.minimum), values), reduce(partial(_finite, np.maximum), values)


def _ends(interval: Interval) -> tuple[Value, ...]:
    return interval[:1] if interval[0] is interval[1] else interval


def _product_bounds(function: Callable[..., Value], left: Interval, right: Interval) -> Interval:
    for (weight, other_end), (low, high) in ((left, right), (right, left)):
        if weight is other_end and not isinstance(weight, np.ndarray):
            ends = _finite(function, weight, low), _finite(function, weight, high)
            return ends if weight >= 0 else (ends[1], ends[0])
    return _hull([_finite(function, a, b) for a in _ends(left) for b in _ends(right)])


def _quotient_bounds(function: Callable[..., Value], dividend: Interval, divisor: Interval) -> Interval:
    divisors = list(_ends(divisor))
    if len(divisors) > 1:
        # The extremes lie at the divisor's ends, or where it nears 0 and the quotient jumps to 1.
        divisors += [_finite(_clip, point, *divisor) for point in (-SMALLEST_DIVISOR, 0.0, SMALLEST_DIVISOR)]
    return _hull([_finite(function, a, b) for a in _ends(dividend) for b in divisors])


def _condition_bounds(function: Callable[..., Value], *args: Interval) -> Interval:
    x, threshold, above, otherwise = args

    def end(side: int, either: Callable[..., Value]) -> Value:
        unsure = otherwise[side]  # the bound where x is not certainly above the threshold
        if x[0] is not x[1] or threshold[0] is not threshold[1]:
            unsure = _finite(function, x[1], threshold[0], _finite(either, above[side], unsure), unsure)
        return _finite(function, x[0], threshold[1], above[side], unsure)

    return end(0, np.minimum), end(1, np.maximum)


def _call(name: str) -> Notation:
    return Notation(f"{name}({{}})", ", ")


_SUM = Notation("{}", " + ", Binding.SUM, (Binding.PRODUCT,))
_PRODUCT = Notation("{}", " * ", Binding.PRODUCT, (Binding.ATOM,))
_QUOTIENT = Notation("{}", " / ", Binding.PRODUCT, (Binding.PRODUCT, Binding.ATOM))
_IF = Notation("{2} if {0} > {1} else {3}", "", Binding.CONDITION, (*[Binding.SUM] * 3, Binding.CONDITION))
_QUOTIENT_SQL = f"CASE WHEN abs({{1}}) >= {SMALLEST_DIVISOR} THEN {{0}} / {{1}} ELSE 1 END"
_RAMP_SQL = "least(greatest(({0} - {1}) / ({2} - {1}), 0), 1)"
_EXP_SQL = f"exp(least(greatest({{}}, -{LARGEST_EXPONENT}), {LARGEST_EXPONENT}))"

OPERATORS: dict[str, Operator] = {
    "+": Operator(None, add, _rising, _SUM, _SUM),
    "*": Operator(None, mul, _product_bounds, _PRODUCT, _PRODUCT),
    "/": Operator(2, _divide, _quotient_bounds, _QUOTIENT, Notation(_QUOTIENT_SQL, slots=(Binding.ATOM,))),
    "min": Operator(None, np.minimum, _rising, _call("min"), _call("least")),
    "max": Operator(None, np.maximum, _rising, _call("max"), _call("greatest")),
    "ramp": Operator(3, _ramp, _rising, _call("ramp"), Notation(_RAMP_SQL, slots=(Binding.PRODUCT,))),
    "exp": Operator(1, _exp, _curve_bounds, _call("exp"), Notation(_EXP_SQL)),
    "sigmoid": Operator(1, _sigmoid, _curve_bounds, _call("sigmoid"), Notation(f"(1 / (1 + 1 / {_EXP_SQL}))")),
    "tanh": Operator(1, np.tanh, _curve_bounds, _call("tanh"), _call("tanh")),
    "relu": Operator(1, _relu, _rising, _call("relu"), Notation("greatest({}, 0)")),
    "if": Operator(4, _condition, _condition_bounds, _IF, Notation("CASE WHEN {} > {} THEN {} ELSE {} END")),
}
