"""How to make each network of a population and their fusion, in values that one can read."""

from dataclasses import dataclass

from deap_depnet.runtime.states import stored


@dataclass(frozen=True, kw_only=True)
class View:
    """What a network sees of the table. The steps apply in this order.

    - `features`: how many it gets, of those that differ most between the classes.
    - `ranks`: whether values are replaced by the normal quantiles of their ranks.
    - `emphasis`: each feature is multiplied by its F ratio to this power.
    - `damping`: how strongly the directions in which participants differ are shrunk.
    - `bumps`: if not 0, the inputs are Gaussian bumps of this sharpness around training rows.
    """

    features: int
    ranks: bool = False
    emphasis: float = 0.0
    damping: float = 0.0
    bumps: float = 0.0


@stored("recipe")
@dataclass(frozen=True, kw_only=True)
class Recipe(View):
    """A `View`, the network that looks through it, and its training.

    `hidden` and `activations` have an entry for each hidden layer; with none, it is linear.
    `smoothing` moves each target that far toward the mean target. The rest are as in `Training`.
    """

    hidden: tuple[int, ...]
    activations: tuple[str, ...]
    epochs: int
    learning_rate: float
    weight_decay: float
    dropout: float = 0.0
    smoothing: float = 0.0

    def summary(self) -> str:
        """The network and its inputs in a few words."""
        layers = zip(self.hidden, self.activations, strict=True)
        network = ", ".join(f"{width} {activation}" for width, activation in layers) or "linear"
        steps = {
            "ranked": self.ranks,
            "emphasised": self.emphasis,
            "damped": self.damping,
            "as bumps": self.bumps,
        }
        inputs = f"{self.features} feature{'s' * (self.features != 1)}"
        return ", ".join([f"{network} on {inputs}", *(name for name in steps if steps[name])])


@stored("member")
@dataclass(frozen=True)
class Member:
    """One network of a fusion, with its `loss` on the inner folds at its own `temperature`."""

    recipe: Recipe
    loss: float
    temperature: float


@stored("fusion")
@dataclass(frozen=True)
class Fusion:
    """Networks whose tempered outputs are averaged, and tempered again by `temperature`.

    `loss` is that average's on the inner folds. The same rows chose the members, so it is too low.
    """

    members: tuple[Member, ...]
    loss: float
    temperature: float

    @property
    def features(self) -> int:
        """How many features the members use. Each takes the best so many of one ranking."""
        return max(member.recipe.features for member in self.members)
