"""Arithmetic on predictor columns, held as plain data and never run as code.

An expression is a column's name, a number, or a tuple of an operation and its operands.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Expression: TypeAlias = str | float | tuple[Any, ...]

FUNCTIONS = ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs")
OPERATIONS: dict[str, np.ufunc] = {name: getattr(np, name) for name in FUNCTIONS} | {
    "negative": np.negative,
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Lt": np.less,
    "LtE": np.less_equal,
    "Gt": np.greater,
    "GtE": np.greater_equal,
    "Eq": np.equal,
    "NotEq": np.not_equal,
}
_DEEPEST = 50


def evaluate(expression: Expression, frame: pd.DataFrame) -> Any:
    """The expression's value in each row."""
    if isinstance(expression, str):
        return frame[expression].to_numpy(np.float64)
    if not isinstance(expression, tuple):
        return expression
    operands = [evaluate(operand, frame) for operand in expression[1:]]
    with np.errstate(all="ignore"):
        values = np.asarray(OPERATIONS[expression[0]](*operands), np.float64)
    # A comparison would turn an undefined value, such as the root of -1, into a plain 0.
    for operand in operands:
        values = np.where(np.isnan(operand), np.nan, values)
    return values


def columns_in(expression: Expression) -> list[str]:
    """The names of the columns that an expression reads."""
    if isinstance(expression, tuple):
        return [name for operand in expression[1:] for name in columns_in(operand)]
    return [expression] if isinstance(expression, str) else []


def renamed(expression: Expression, rename: Callable[[str], str]) -> Expression:
    """The expression with each column's name replaced."""
    if isinstance(expression, tuple):
        return (expression[0], *(renamed(operand, rename) for operand in expression[1:]))
    return rename(expression) if isinstance(expression, str) else expression


def validated(value: object, depth: int = 0) -> Expression:
    """An expression from its JSON form. Raises ValueError for anything else."""
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and math.isfinite(value):
        return float(value)
    if isinstance(value, list | tuple) and value and depth < _DEEPEST:
        operation = OPERATIONS.get(str(value[0]))
        if operation is not None and operation.nin == len(value) - 1:
            return (value[0], *(validated(operand, depth + 1) for operand in value[1:]))
    raise ValueError("a predictor's expression is not valid")
