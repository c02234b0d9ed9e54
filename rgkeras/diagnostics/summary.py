"""Results in plain sentences."""

from collections.abc import Mapping
from typing import Any

from rgkeras.console import counted

_CLASSES_NAMED = 4


def accuracy_lines(title: str, scores: Mapping[str, Any]) -> list[str]:
    low, high = scores["accuracy_interval"]
    accuracy = (
        f"{title}: {scores['accuracy']:.1%} (90% interval {low:.1%} to {high:.1%}) "
        f"on {scores['images']:,} {scores.get('counted', 'images')} of {scores['data']}"
    )
    return [accuracy, against_guessing(scores), *filter(None, [scores.get("caveat")])]


def against_guessing(scores: Mapping[str, Any]) -> str:
    """What an accuracy must be read beside, where the classes differ in size."""
    name, largest = max(scores["classes"].items(), key=lambda item: item[1]["images"])
    baseline = largest["images"] / scores["images"]
    sentence = (
        f"Balanced accuracy is {scores['balanced_accuracy']:.1%}. "
        f"Always saying {name} would score {baseline:.1%}"
    )
    if scores["accuracy_interval"][0] > baseline:
        return f"{sentence}."
    hedge = ", as far as these images can tell" * (scores["accuracy"] > baseline)
    return f"{sentence}, and the model is no better than that{hedge}."


def sentences(result: Mapping[str, Any]) -> list[str]:
    """A diagnosis: what gets a label, then shift, accuracy and class fractions."""
    return [_counts(result), _shift(result), _accuracy(result), _fractions(result)]


def audit_size(result: Mapping[str, Any]) -> int:
    """The one to advise. Areas are wanted more exactly, and a point is quickly labelled."""
    return 200 if result["counted"] == "points" else 50


def _counts(result: Mapping[str, Any]) -> str:
    others = {name: count for name, count in result["statuses"].items() if name != "ok"}
    without = sum(others.values())
    sentence = (
        f"Of {result['images']:,} {result['counted']}, {result['images'] - without:,} get a label"
    )
    if without:
        sentence += (
            f", and {without:,} ({without / result['images']:.0%}) do not: {counted(others)}"
        )
    return f"{sentence}."


def _shift(result: Mapping[str, Any]) -> str:
    finding = "cannot be tested for shift with this model"
    if (p_value := result["shift_p_value"]) is not None:
        finding = "differ from" if p_value < 0.05 else "cannot be told from"
        finding += f" the labelled images (p = {p_value:.2g})"
    return (
        f"The {result['of_a_class']:,} that could be of a class {finding}, "
        f"and {result['unlike_labelled']:.0%} are unlike anything labelled."
    )


def _accuracy(result: Mapping[str, Any]) -> str:
    if doubt := result["needs_audit"]:
        advice = f"draw a sample to label with --audit {audit_size(result)}"
        return f"Accuracy cannot be estimated, as {doubt}: {advice}."
    if not result["statuses"].get("ok"):
        return "None gets a label, so there is no accuracy."
    accuracy = result["accuracy"]
    largest = max(each["estimate"] for each in result["class_fractions"].values())
    verdict = "may be no better than" if accuracy["low"] <= largest else "is better than"
    return (
        f"By {result['basis']}, accuracy on the new ones that get a label is "
        f"{_with_interval(accuracy)}. That {verdict} always saying the largest class."
    )


def _fractions(result: Mapping[str, Any]) -> str:
    if result["needs_audit"]:
        return "Until then, publish no class counts from it."
    largest = sorted(result["class_fractions"].items(), key=lambda item: -item[1]["estimate"])
    which = "largest classes" if len(largest) > _CLASSES_NAMED else "classes"
    if areas := result.get("hectares"):
        form = "{0} {estimate:,.0f} ha ({low:,.0f} to {high:,.0f})"
        named = ", ".join(form.format(name, **areas[name]) for name, _ in largest[:_CLASSES_NAMED])
        return f"Allowing for the map's errors, the {which} cover: {named}."
    named = ", ".join(f"{name} {_with_interval(each)}" for name, each in largest[:_CLASSES_NAMED])
    among = f"among all {result['of_a_class']:,}"
    return f"Allowing for the model's errors, the {which} {among} are {named}."


def _with_interval(value: Mapping[str, float]) -> str:
    return f"{value['estimate']:.0%} ({value['low']:.0%} to {value['high']:.0%})"
