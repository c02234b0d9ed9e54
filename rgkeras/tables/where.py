"""`--where`: a condition on columns. It is parsed here, as pandas' `query` can run code."""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgkeras.console import without_warnings
from rgkeras.errors import InputError
from rgkeras.tables.columns import Table, named_column, numbers, texts

MAX_LENGTH = 2000
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
}
# How SQL, TOPCAT and NumPy users write it. Quoted text is matched first, so that it is left alone.
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|[<>=!]=|<>|=|&&?|\|\|?|\b(?:and|or|not|in|class|true|false)\b""",
    re.IGNORECASE,
)
_PYTHON = {"=": "==", "<>": "!=", "&": " and ", "&&": " and ", "|": " or ", "||": " or "}
_PYTHON |= {"class": "['class'][0]", "true": "True", "false": "False"}


def matching(table: Table, text: str, source: str) -> NDArray[np.bool_]:
    """Which rows meet the condition. A comparison with a blank number is false."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"--where is limited to {MAX_LENGTH:,} characters.")
    try:
        with without_warnings():  # Python's, about text such as `15and`.
            tree = ast.parse(_TOKEN.sub(_as_python, text).strip(), mode="eval")
        with np.errstate(all="ignore"):
            chosen = _Condition(table, source).truth(tree.body)
    except InputError:
        raise
    except SyntaxError, ValueError, OverflowError, RecursionError:
        raise InputError(
            f"--where {text!r} is not a condition on columns. Write one such as "
            "\"Maj > 15 and S_Code != 'S'\", with `backticks` around an unusual name."
        ) from None
    return np.broadcast_to(chosen, len(next(iter(table.values()))))


def _as_python(match: re.Match[str]) -> str:
    token = match[0]
    if token.startswith("`"):
        return f"[{token[1:-1]!r}][0]"
    return token if token[0] in "'\"" else _PYTHON.get(token.lower(), token.lower())


class _Condition:
    def __init__(self, table: Table, source: str) -> None:
        self.table, self.source = table, source

    def truth(self, node: ast.expr) -> Any:
        match node:
            case ast.BoolOp(op, values):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, map(self.truth, values))
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.truth(operand)
            case ast.Compare(
                left, [ast.In() | ast.NotIn() as op], [ast.Tuple(items) | ast.List(items)]
            ):
                equal = (self.compare(left, ast.Eq(), item) for item in items)
                return reduce(operator.or_, equal, np.False_) ^ isinstance(op, ast.NotIn)
            case ast.Compare(left, ops, rights):
                return reduce(operator.and_, map(self.compare, [left, *rights], ops, rights))
        flags = self.value(node)
        if flags.dtype.kind != "b":
            raise ValueError
        return flags

    def compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        if type(op) not in _OPERATORS:
            raise ValueError
        first, second = self.value(left), self.value(right)
        kinds = {first.dtype.kind, second.dtype.kind}
        if kinds <= set("UTb") and kinds != {"b"}:
            first, second = (np.strings.lower(texts(each)) for each in (first, second))
        elif kinds != {"i"}:  # Long whole numbers, such as ids, would lose digits.
            first, second = self.number(left), self.number(right)
            return _OPERATORS[type(op)](first, second) & ~np.isnan(first) & ~np.isnan(second)
        return _OPERATORS[type(op)](first, second)

    def number(self, node: ast.expr) -> NDArray[np.float64]:
        return numbers(self.value(node), f"--where: {ast.unparse(node)} in {self.source}")

    def value(self, node: ast.expr) -> NDArray[Any]:
        match node:
            case ast.Constant(int() | float() | str() as constant):
                return np.array([constant])
            case ast.Name(name) | ast.Subscript(ast.List([ast.Constant(str() as name)])):
                return self.table[named_column(self.table, name, self.source)]
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return self.number(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self.number(left), self.number(right))
            case ast.Call(ast.Name("abs"), [operand], []):
                return np.abs(self.number(operand))
        raise ValueError
