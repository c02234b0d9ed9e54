"""How a model's featuriser was made: all that `--from` needs, beside its weights."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from rgkeras.errors import InputError
from rgkeras.files import write_json
from rgkeras.inference.model import Model
from rgkeras.inference.run_folder import FORMAT, RunFolder, read_json
from rgkeras.recipes import named_recipe
from rgkeras.training.recipe import Descent


@dataclass(frozen=True)
class Origin:
    """A run's follows from its records. An export stores its run's.

    Attributes:
        settings: Those that shaped the featuriser, and any others that `pretrain` was given.
        images: The titles of the sets whose images it saw.
    """

    settings: dict[str, Any]
    images: str
    saw_labels: bool

    @classmethod
    def of_run(cls, run: RunFolder) -> Self:
        record = run.record()
        identity = record["identity"]
        recipe = named_recipe(identity["recipe"])
        keys = [*recipe.pretraining_fields(), *record.get("set", ())]
        # Only pretraining measures the rank. Without that, descent trains the whole network.
        is_pretrained = identity["from"] or "effective_rank" in run.metrics()
        return cls(
            {key: identity[key] for key in keys if key in identity},
            record["pretrained_on"] or ", ".join(dict.fromkeys([record["data"], *record["pools"]])),
            saw_labels=isinstance(recipe, Descent) and not is_pretrained,
        )

    @classmethod
    def of(cls, model: Model) -> Self | None:
        """None if its folder has no Keras model, as in an index or an export of 0.1.0."""
        folder = RunFolder(model.folder)
        if folder.is_finished:
            return cls.of_run(folder)
        if not folder.origin.exists():
            return None
        stored = read_json(folder.origin, "copy the whole model folder")
        return cls(stored["settings"], stored["images"], stored["saw_labels"])

    def save(self, export: RunFolder) -> None:
        write_json(export.origin, {"format": FORMAT, **asdict(self)})


def can_start_from(model: Model) -> bool:
    return (origin := Origin.of(model)) is not None and not origin.saw_labels


def origin_to_start_from(model: Model) -> Origin:
    if (origin := Origin.of(model)) is None:
        raise InputError(
            f"{model.folder} lacks the files that training starts from, as exports of 0.1.0 do; "
            "give --from the run that made it, or a newer export."
        )
    if origin.saw_labels:
        # This run could neither count those labels nor hold them out.
        raise InputError(
            f"The whole network of {model.folder} learnt from labels; give --from a model whose "
            "featuriser saw none, such as the output of `rgkeras pretrain`."
        )
    return origin
