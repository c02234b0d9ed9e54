"""A diagnosis in three plain sentences: on shift, on accuracy, and on class fractions."""

from collections.abc import Mapping
from typing import Any

from rgkeras.diagnostics.estimates import Estimate

_CLASSES_NAMED = 4


def sentences(result: Mapping[str, Any]) -> list[str]:
    return [_shift(result), _accuracy(result), _fractions(result)]


def _shift(result: Mapping[str, Any]) -> str:
    p_value, usable = result["shift_p_value"], result["statuses"]["ok"]
    finding = "cannot be tested for shift with this recipe"
    if p_value is not None:
        finding = "differ from" if p_value < 0.05 else "cannot be told from"
        finding += f" the labelled images (p = {p_value:.2g})"
    return (
        f"Of {result['images']:,} {result.get('counted', 'images')}, {usable:,} get a label; "
        f"they {finding}, and {result['unlike_labelled']:.0%} are unlike anything labelled."
    )


def _accuracy(result: Mapping[str, Any]) -> str:
    if doubt := result["needs_audit"]:
        return f"Accuracy cannot be estimated, as {doubt}: draw a sample to label with --audit 50."
    basis = f"an audit of {result['audited']}" if "audited" in result else "cross-validation"
    return f"By {basis}, accuracy on them is {_with_interval(result['accuracy'])}."


def _fractions(result: Mapping[str, Any]) -> str:
    if result["needs_audit"]:
        return "Until then, publish no class counts from it."
    largest = sorted(result["class_fractions"].items(), key=lambda item: -item[1]["estimate"])
    named = ", ".join(f"{name} {_with_interval(each)}" for name, each in largest[:_CLASSES_NAMED])
    which = "largest classes" if len(largest) > _CLASSES_NAMED else "classes"
    return f"Allowing for the model's errors, the {which} are {named}."


def _with_interval(value: Estimate) -> str:
    return f"{value['estimate']:.0%} ({value['low']:.0%} to {value['high']:.0%})"
