"""The fields of a dataclass that `--set` may change."""

import math
import typing
from contextlib import suppress
from dataclasses import Field, field
from typing import Any

from rgkeras.errors import InputError


def setting(default: Any, doc: str, low: float = 0, high: float = math.inf) -> Any:
    """A field, with what it means and, if it is a number, its least and greatest value."""
    return field(default=default, doc=doc, metadata={"range": (low, high)})


def declaration(owner: type, key: str) -> Field[Any]:
    """The `setting` that describes this field. A subclass need only give another default."""
    found = (vars(each).get("__dataclass_fields__", {}).get(key) for each in owner.__mro__)
    return next(each for each in found if each and each.doc)


def parse(declared: Field[Any], value: Any) -> Any:
    """The value, which may be text as it was typed, as one of the field's type."""
    kind: Any = declared.type
    if kind is str:
        return str(value)
    if kind in (int, float):
        low, high = declared.metadata["range"]
        with suppress(ValueError):
            if low <= (number := kind(str(value))) <= high and math.isfinite(number):
                return number
        rule = "a whole number" if kind is int else "a number"
        rule += f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
    elif (choice := str(value).lower()) in typing.get_args(kind):
        return choice
    else:
        rule = f"one of {', '.join(typing.get_args(kind))}"
    raise InputError(f"The setting {declared.name} must be {rule}; got {value!r}.")
