"""What `train`, `evaluate` and `diagnose` return: their numbers, with a summary and the plots."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rgkeras.diagnostics.summary import accuracy_lines, sentences
from rgkeras.display import summary_html
from rgkeras.inference.run_folder import RunFolder
from rgkeras.wording import for_python

_SCORED = ("test", "hidden", "cross_validation")


class Findings(dict[str, Any]):
    """A plain dictionary, which a notebook shows as a few sentences."""

    def __init__(
        self,
        values: Mapping[str, Any],
        title: str,
        said: Sequence[str],
        draw: Callable[[], dict[str, Any]],
    ) -> None:
        super().__init__(values)
        self._title, self._said, self._draw = title, said, draw

    def figures(self) -> dict[str, Any]:
        """The report's plots, by name, as new matplotlib figures."""
        return self._draw()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def _repr_html_(self) -> str:
        return summary_html(self._title, {}, map(for_python, self._said))


def of_run(run: RunFolder) -> Findings:
    metrics = run.metrics()
    scores = next((metrics[key] for key in _SCORED if key in metrics), None)
    run = RunFolder(run.path.absolute())

    def draw() -> dict[str, Any]:
        from rgkeras.report.plots import run_figures

        stages = sorted(path.stem for path in run.checkpoints.glob("[!.]*.npz"))
        return run_figures(scores, {stage: run.history(stage) for stage in stages})

    used = f"It used {metrics['labels_used']:,} labels and a pool of {metrics['pool']:,}."
    title = f"{metrics['recipe']} on {metrics['trained_on']}"
    return Findings(metrics, title, [used, *_accuracy(scores)], draw)


def of_scores(result: Mapping[str, Any], model: str) -> Findings:
    scores = result if "accuracy" in result else None

    def draw() -> dict[str, Any]:
        from rgkeras.report.plots import run_figures

        return run_figures(scores, {})

    said = _accuracy(scores)
    if shares := result.get("neighbour_accuracy"):
        said.append(f"The nearest other image has the same label for {shares[0]:.1%}.")
    return Findings(result, f"{model} on {result['data']}", said, draw)


def of_diagnosis(result: Mapping[str, Any], diagnosis: Any) -> Findings:
    def draw() -> dict[str, Any]:
        from rgkeras.report.diagnosis_report import diagnosis_figures

        return diagnosis_figures(result, diagnosis)

    title = f"How far to trust the model on {result['data']}"
    return Findings(result, title, sentences(result), draw)


def _accuracy(scores: Mapping[str, Any] | None) -> list[str]:
    return accuracy_lines("Accuracy", scores) if scores else []
