"""The one model that a fusion becomes within a `Space`, and a quick fusion with no search."""

from bisect import bisect
from typing import TYPE_CHECKING, NamedTuple

from deap_depnet.data import DEFAULT_SCALING, Dataset, Folds, Scaling
from deap_depnet.fusion import Fusion, MemberTrainer, distil, fuse
from deap_depnet.networks import Architecture
from deap_depnet.runtime.cores import one_core
from deap_depnet.search.recipe_layout import RecipeLayout
from deap_depnet.search.space import Space
from deap_depnet.training import EngineName, Job, Trainer, Training

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP


class Schooling(NamedTuple):
    """How a student is taught. `hidden` is its size before thinning, in the default space."""

    hidden: tuple[int, ...]
    epoch_share: float
    learning_rate: float
    most_invented_rows: int

    def epochs(self, setting: int) -> int:
        """How long the student trains if the search's `epochs` are `setting`."""
        return max(round(self.epoch_share * setting), 1)


THOROUGH = Schooling((48, 16), 2.0, 0.008, 2500)
# A function of a few features is quickly learned.
BRIEF = Schooling((20, 8), 0.5, 0.02, 500)
_INVENTED_FOR_EACH_ROW = 4
_WEIGHT_DECAY = 1e-4
# The connections that one and two hidden layers need. Thinning to fewer could cut every path.
_LEAST_FOR_LAYERS = (8, 24)
_PORTFOLIO_SIZE = 4


def fused_model(
    fusion: Fusion, members: MemberTrainer, space: Space, epochs: int, schooling: Schooling
) -> "MaskedMLP":
    """One network that answers as the `fusion` does, thinned to the budget of the `space`."""
    data = members.trainer.data
    inputs, outputs = data.X.shape[1], data.label.outputs
    activation = "relu" if "relu" in space.activations else space.activations[0]
    budget = space.budget(inputs, outputs)
    if budget is None or space.search == "features":
        network = Architecture(inputs, space.hidden, outputs, activation)
    else:
        hidden = space.widths(schooling.hidden)[: bisect(_LEAST_FOR_LAYERS, budget)]
        network = Architecture(inputs, hidden, outputs, activation, space.cross_layer)
    training = Training(
        epochs=schooling.epochs(epochs),
        learning_rate=schooling.learning_rate,
        weight_decay=_WEIGHT_DECAY,
        seed=members.trainer.seed,
    )
    student = Job(network, training, thin_to=budget)
    invented_rows = min(_INVENTED_FOR_EACH_ROW * len(data), schooling.most_invented_rows)
    return distil(fusion, members, student, invented_rows)


def portfolio_model(
    data: Dataset,
    space: Space = Space(),
    *,
    epochs: int = 300,
    balance_classes: bool = False,
    folds: Folds = 3,
    scaling: Scaling = DEFAULT_SCALING,
    engine: EngineName = "auto",
    device: str = "cpu",
    seed: int = 0,
) -> "MaskedMLP":
    """A calibrated model of a few columns, from a fixed handful of networks and no search.

    Every column of `data` is offered, whatever `space.max_features` says. The parameters are
    those of `compact_toolbox`.
    """
    members = MemberTrainer(Trainer(data, folds, scaling, engine, device, seed), balance_classes)
    features = data.X.shape[1]
    layout = RecipeLayout(space, [features], epochs)
    recipes = map(layout.recipe, layout.portfolio(features)[:_PORTFOLIO_SIZE])
    with one_core():
        networks = list(map(members.assess, recipes))
    return fused_model(fuse(members.judge, networks), members, space, epochs, BRIEF)
