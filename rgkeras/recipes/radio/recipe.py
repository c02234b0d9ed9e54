from dataclasses import dataclass, fields, replace

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.settings import setting
from rgkeras.training.recipe import FrozenRecipe


@dataclass(frozen=True)
class RadioViews:
    """How far each view of a source may differ from it. 0 switches a change off.

    Lengths are in 1/150 of the image's side.
    """

    angular_size: float = setting(0.7, "Logarithm of a change of size, as with distance", 0, 2)
    beam: float = setting(1.5, "Standard deviation of a blur, as from a wider beam", 0, 10)
    axis_ratio: float = setting(0.15, "Logarithm of a stretch, as from another inclination", 0, 1)
    bend: float = setting(0.3, "Slope that both jets take on, as in a cluster's wind", 0, 2)
    position_error: float = setting(2.6, "Standard deviation of the centre", 0, 20)
    wrong_centre: float = setting(0.0, "Share of views centred towards a bright part", 0, 1)
    beaming: float = setting(1.5, "Logarithm of one side's dimming, as of a receding jet", 0, 5)
    flux_stretch: float = setting(0.4, "Logarithm of the power that the flux is raised to", 0, 2)
    noise_cut: float = setting(0.07, "Share of the peak that may be lost in the noise", 0, 0.9)
    neighbours: float = setting(0.3, "Share of views with an unrelated source nearby", 0, 1)


VIEW_FIELDS = tuple(each.name for each in fields(RadioViews))


@dataclass(frozen=True)
class Radio(RadioViews, FrozenRecipe):
    """SimCLR on networks that are blind to rotation, under a kernel head. Many labels also
    fine-tune copies of those networks."""

    name = "radio"
    is_for_sky = True
    geometry = "continuum"
    architecture = ("members", *VIEW_FIELDS)

    members: int = setting(3, "Networks in the ensemble", 1, 16)
    curvature: float = setting(0.5, "Of the head's kernel; near 0 the head is linear", 0.01, 10)
    view_weight: float = setting(0.2, "Share of each label that goes to a strong view", 0, 0.9)
    smoothed_weight: float = setting(
        0.4, "Of a large source's label on a smoothed copy of it", 0, 2
    )
    tune_epochs: int = setting(12, "Epochs of fine-tuning, of 50 steps each; 0 for none", 0)
    tune_labels: int = setting(400, "The fewest labels with which it is tried", 2)
    tune_learning_rate: float = setting(4e-3, "The peak of its cosine schedule")
    pretrain_epochs: int = 12
    pretrain_batch_size: int = 64
    pretrain_learning_rate: float = 8e-3
    weight_decay: float = 0.3
    ridge: float = 0.5

    def adapt(self, preparation: Preparation) -> Preparation:
        if len(preparation.bands) > 1:
            raise InputError(
                f"Recipe {self.name} needs images of one band, and these have "
                f"{len(preparation.bands)}; pick one with --bands, or use --recipe earth."
            )
        return replace(super().adapt(preparation), follows_source=preparation.kind == "radio")
