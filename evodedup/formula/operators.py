"""Every operator, defined once: its value, its bounds, its text, its plain words and its SQL.

There is no subtraction or negation: `a - b` is `a + -1 * b`, which gives the same bits.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial, reduce
from operator import add, mul
from typing import Any

import numpy as np

# A value is an array with one element a pair, or a scalar. Constants stay Python floats, because numpy
# lets those take on an array's precision, so that float32 evidence is never widened.
Value = Any
Interval = tuple[Value, Value]
"""The lowest and the highest value. Where the value is known, both are the same object."""

LARGEST_CONSTANT = 1e38  # the gap between any two constants still fits a float32
SMALLEST_DIVISOR = 2.0**-20  # about a millionth, and the same number in either precision
LARGEST_EXPONENT = 60.0  # e ** 60 and its inverse are ordinary float32 numbers
CURVE_SLACK = 2.0**-20  # numpy's exp and tanh may be a few float32 roundings short of monotone


class Binding(IntEnum):
    """How tightly an expression holds together, which decides where brackets go."""

    CONDITION = 0
    SUM = 1
    PRODUCT = 2
    ATOM = 3


@dataclass(frozen=True)
class Notation:
    """A template with a slot for each argument, or with one slot for all of them, joined."""

    template: str
    joiner: str = ""
    binding: Binding = Binding.ATOM
    slots: tuple[Binding, ...] = (Binding.CONDITION,)
    """The loosest argument that each slot takes without brackets. The last entry covers the rest."""


@dataclass(frozen=True)
class Operator:
    arity: int | None
    """None means two or more, which `function` and `bounds` take two at a time from the left."""
    function: Callable[..., Value]
    bounds: Callable[..., Interval]
    text: Notation
    words: Notation
    sql: Notation
    """The same for DuckDB and PostgreSQL."""

    def apply(self, args: Iterable[Value]) -> Value:
        """The operator's value. Call it inside `trapping_overflow()`."""
        if self.arity:
            return _finite(self.function, *args)
        # A running total, so that a long sum never holds all its terms in memory.
        rest = iter(args)
        total = next(rest)
        for arg in rest:
            total = _finite(self.function, total, arg)
        return total

    def enclose(self, args: Iterable[Interval]) -> Interval:
        """An interval that holds the operator's value. Call it inside `trapping_overflow()`."""
        return self._enclose(*args) if self.arity else reduce(self._enclose, args)

    def _enclose(self, *args: Interval) -> Interval:
        if all(low is high for low, high in args):
            value = _finite(self.function, *(low for low, _ in args))
            return value, value
        return self.bounds(*args)


def trapping_overflow() -> np.errstate:
    """Let the processor report overflow, so that ordinary arithmetic pays for no clamping."""
    return np.errstate(all="ignore", over="raise")


def constant(value: float) -> float:
    """The number as formulas compute with it: a Python float that a float32 can hold."""
    if -LARGEST_CONSTANT <= value <= LARGEST_CONSTANT:
        return float(value)
    return LARGEST_CONSTANT if value > 0 else -LARGEST_CONSTANT


def _finite(function: Callable[..., Value], *args: Value) -> Value:
    """Call the function. What overflows stops at the largest number, so no infinity can breed a NaN."""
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
    # Rounding the ends first makes the top exactly 1. Ends that round to one number leave a step.
    rounded = np.result_type(x).type
    low, high = rounded(low), rounded(high)
    return (_clip(x, low, high) - low) / (high - low) if low < high else rounded(x > low)


def _condition(x: Value, threshold: Value, above: Value, otherwise: Value) -> Value:
    dtype = np.result_type(x, threshold, above, otherwise)
    return np.where(x > threshold, np.asarray(above, dtype), np.asarray(otherwise, dtype))[()]


def _rising(function: Callable[..., Value], *args: Interval) -> Interval:
    """Bounds of a function that never falls when an argument rises."""
    lows, highs = zip(*args, strict=True)
    return _finite(function, *lows), _finite(function, *highs)


def _curve_bounds(function: Callable[..., Value], x: Interval) -> Interval:
    low, high = _rising(function, x)
    return low - abs(low) * CURVE_SLACK, high + abs(high) * CURVE_SLACK


def _hull(values: list[Value]) -> Interval:
    return reduce(partial(_finite, np.minimum), values), reduce(partial(_finite, np.maximum), values)


def _ends(interval: Interval) -> tuple[Value, ...]:
    return interval[:1] if interval[0] is interval[1] else interval


def _never_negative(value: Value) -> bool:
    return (value.min(initial=0) if isinstance(value, np.ndarray) else value) >= 0


def _product_bounds(left: Interval, right: Interval) -> Interval:
    for (weight, other_end), (low, high) in ((left, right), (right, left)):
        if weight is other_end and not isinstance(weight, np.ndarray):
            ends = _finite(mul, weight, low), _finite(mul, weight, high)
            return ends if weight >= 0 else (ends[1], ends[0])
    if _never_negative(left[0]) and _never_negative(right[0]):
        return _rising(mul, left, right)
    return _hull([_finite(mul, a, b) for a in _ends(left) for b in _ends(right)])


def _quotient_bounds(dividend: Interval, divisor: Interval) -> Interval:
    divisors = list(_ends(divisor))
    if len(divisors) > 1:
        # The extremes lie at the divisor's ends, or at and between the edges of the protected gap.
        divisors += [_finite(_clip, point, *divisor) for point in (-SMALLEST_DIVISOR, 0.0, SMALLEST_DIVISOR)]
    return _hull([_finite(_divide, a, b) for a in _ends(dividend) for b in divisors])


def _condition_bounds(x: Interval, threshold: Interval, above: Interval, otherwise: Interval) -> Interval:
    def end(side: int, either: Callable[..., Value]) -> Value:
        unsure = otherwise[side]
        if x[0] is not x[1] or threshold[0] is not threshold[1]:
            unsure = _finite(_condition, x[1], threshold[0], _finite(either, above[side], unsure), unsure)
        return _finite(_condition, x[0], threshold[1], above[side], unsure)

    return end(0, np.minimum), end(1, np.maximum)


def _infix(symbol: str, binding: Binding, first: Binding, rest: Binding) -> Notation:
    return Notation("{}", f" {symbol} ", binding, (first, rest))


_sum = partial(_infix, binding=Binding.SUM, first=Binding.PRODUCT, rest=Binding.PRODUCT)
_product = partial(_infix, binding=Binding.PRODUCT, first=Binding.ATOM, rest=Binding.ATOM)
_quotient = partial(_infix, binding=Binding.PRODUCT, first=Binding.PRODUCT, rest=Binding.ATOM)
_exp_sql = f"exp(least(greatest({{}}, -{LARGEST_EXPONENT}), {LARGEST_EXPONENT}))"
_divide_sql = f"CASE WHEN abs({{1}}) >= {SMALLEST_DIVISOR} THEN {{0}} / {{1}} ELSE 1 END"

OPERATORS: dict[str, Operator] = {
    "+": Operator(None, add, partial(_rising, add), _sum("+"), _sum("+"), _sum("+")),
    "*": Operator(None, mul, _product_bounds, _product("*"), _product("×"), _product("*")),
    "/": Operator(
        2, _divide, _quotient_bounds, _quotient("/"), _quotient("÷"), Notation(_divide_sql, slots=(Binding.ATOM,))
    ),
    "min": Operator(
        None,
        np.minimum,
        partial(_rising, np.minimum),
        Notation("min({})", ", "),
        Notation("lowest of ({})", "; "),
        Notation("least({})", ", "),
    ),
    "max": Operator(
        None,
        np.maximum,
        partial(_rising, np.maximum),
        Notation("max({})", ", "),
        Notation("highest of ({})", "; "),
        Notation("greatest({})", ", "),
    ),
    "ramp": Operator(
        3,
        _ramp,
        partial(_rising, _ramp),
        Notation("ramp({}, {}, {})"),
        Notation("({}, counted from {} to {})", slots=(Binding.ATOM,)),
        Notation("least(greatest(({0} - {1}) / ({2} - {1}), 0), 1)", slots=(Binding.PRODUCT,)),
    ),
    "exp": Operator(
        1, _exp, partial(_curve_bounds, _exp), Notation("exp({})"), Notation("e to the power ({})"), Notation(_exp_sql)
    ),
    "sigmoid": Operator(
        1,
        _sigmoid,
        partial(_curve_bounds, _sigmoid),
        Notation("sigmoid({})"),
        Notation("squeezed into 0 to 1 ({})"),
        Notation(f"(1 / (1 + 1 / {_exp_sql}))"),
    ),
    "tanh": Operator(
        1,
        np.tanh,
        partial(_curve_bounds, np.tanh),
        Notation("tanh({})"),
        Notation("squeezed into -1 to 1 ({})"),
        Notation("tanh({})"),
    ),
    "relu": Operator(
        1,
        _relu,
        partial(_rising, _relu),
        Notation("relu({})"),
        Notation("positive part of ({})"),
        Notation("greatest({}, 0)"),
    ),
    "if": Operator(
        4,
        _condition,
        _condition_bounds,
        Notation("{2} if {0} > {1} else {3}", "", Binding.CONDITION, (*[Binding.SUM] * 3, Binding.CONDITION)),
        Notation("if {} is above {} then {}, otherwise {}", "", Binding.CONDITION, (Binding.SUM,)),
        Notation("CASE WHEN {} > {} THEN {} ELSE {} END"),
    ),
}
