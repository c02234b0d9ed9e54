from dataclasses import dataclass, fields

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.recipes.recipe import FrozenRecipe, setting


@dataclass(frozen=True)
class RadioViews:
    """How far each view of a source may differ from it. 0 switches a change off.

    Attributes:
        angular_size: Logarithm of its size, as from another distance.
        beam: Standard deviation of a blur, as from a wider beam, in 1/150 of the image's side.
        axis_ratio: Logarithm of a stretch along one axis, as from another inclination.
        bend: Slope that both jets take on, as in a cluster's wind.
        position_error: Standard deviation, in 1/150 of the image's side.
        beaming: Logarithm of the dimming of one side, as of a receding jet.
        flux_stretch: Logarithm of the power that the flux is raised to.
        noise_cut: Share of the peak below which emission is lost in the noise.
        neighbours: Share of views with an unrelated source nearby.
    """

    angular_size: float = setting(0.7, 0, 2)
    beam: float = setting(1.5, 0, 10)
    axis_ratio: float = setting(0.15, 0, 1)
    bend: float = setting(0.3, 0, 2)
    position_error: float = setting(2.6, 0, 20)
    beaming: float = setting(1.5, 0, 5)
    flux_stretch: float = setting(0.4, 0, 2)
    noise_cut: float = setting(0.07, 0, 0.9)
    neighbours: float = setting(0.3, 0, 1)


VIEW_FIELDS = tuple(each.name for each in fields(RadioViews))


@dataclass(frozen=True)
class Radio(RadioViews, FrozenRecipe):
    """SimCLR on networks that are blind to rotation, under a kernel head.

        rgkeras train mirabest --labels 50 --out RUN

    takes about a minute on two cores and scores about 87% on the test split.

    Attributes:
        members: Networks in the ensemble.
        curvature: Of the head's kernel. Near 0 the head is linear.
        view_weight: The share of each label that goes to a strong view of its image.
    """

    name = "radio"
    is_continuum = True
    architecture = ("members", *VIEW_FIELDS)

    members: int = setting(3, 1, 16)
    curvature: float = setting(0.5, 0.01, 10)
    view_weight: float = setting(0.2, 0, 0.9)
    pretrain_epochs: int = setting(12, 1)
    pretrain_batch_size: int = setting(96, 2)
    pretrain_learning_rate: float = setting(8e-3)
    weight_decay: float = setting(0.3)

    def adapt(self, preparation: Preparation) -> Preparation:
        if len(preparation.bands) > 1:
            raise InputError(
                f"Recipe {self.name} needs images of one band, and these have "
                f"{len(preparation.bands)}; pick one with --bands, or use --recipe earth."
            )
        return preparation.resized(150)
