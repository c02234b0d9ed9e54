"""How a model's labels were picked, which decides what they can say of an archive."""

from enum import StrEnum


class Picked(StrEnum):
    RANDOM = "random"
    PARTLY_RANDOM = "partly random"
    BY_CLASS = "random within each class"
    CHOSEN = "chosen"
    AS_GIVEN = "as given"

    @classmethod
    def _missing_(cls, value: object) -> Picked | None:
        return cls.BY_CLASS if value == "drawn at random" else None  # Formats 1 and 2.

    @property
    def bias(self) -> str | None:
        """Why accuracy on all these labels is not the archive's."""
        return {
            Picked.PARTLY_RANDOM: "only some of the labelled images were drawn at random",
            Picked.CHOSEN: "the labelled images were chosen, and so are not a fair sample",
            Picked.AS_GIVEN: "nothing says that the labelled images were drawn at random",
        }.get(self)
