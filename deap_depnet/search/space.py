"""What the default search may vary, and the limits of the network that it ends with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from deap_depnet.errors import InputError
from deap_depnet.networks import Architecture
from deap_depnet.training.settings import Dropout, Rate
from deap_depnet.validation import Checked, Count

Searched = Literal["both", "features", "structure"]

DEFAULT_SHARE = 0.1
_SOME = Field(min_length=1)


@dataclass(frozen=True, kw_only=True)
class Space(Checked):
    """What `compact_toolbox` may vary, and the limits of its model.

    Attributes:
        search: "features" (for a dense model), "structure" (on all features) or "both".
        hidden: The widths of the dense network, which no network exceeds.
        max_connections: The model's budget. By default it is a tenth of the dense network's
            connections, or unlimited if only features are searched.
        max_features: The most features that the model may use.
        cross_layer: Whether a thinned model may have connections that skip a layer.
        learning_rates: The values that an individual's learning rate may take.
        weight_decays: The same for its weight decay.
        dropouts: The same for its dropout.
        activations: The same for its activations. The model has "relu" if that is listed, and
            else the first.
    """

    search: Searched = "both"
    hidden: Sequence[Count] = (100, 50)
    max_connections: Count | None = None
    max_features: Count | None = None
    cross_layer: bool = True
    learning_rates: Annotated[tuple[Rate, ...], _SOME] = (0.02, 0.04)
    weight_decays: Annotated[tuple[Rate, ...], _SOME] = (3e-4, 1e-3, 3e-3, 1e-2, 3e-2)
    dropouts: Annotated[tuple[Dropout, ...], _SOME] = (0.0, 0.1, 0.3)
    activations: Annotated[tuple[Literal["relu", "sigmoid", "tanh"], ...], _SOME] = ("relu", "tanh")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.search == "structure" and self.max_features is not None:
            raise InputError("max_features needs a search of features, not of structure alone")

    def budget(self, features: int, outputs: int) -> int | None:
        """The most connections that a model with so many `features` and `outputs` may have."""
        if self.max_connections is not None or self.search == "features":
            return self.max_connections
        dense = Architecture(features, self.hidden, outputs)
        return max(int(DEFAULT_SHARE * dense.connections), 1)

    def feature_counts(self, features: int, related: int) -> list[int]:
        """How many of the `features` a network may take, if `related` bear on the label.

        The largest is listed most often, since on real tables most features carry some signal.
        """
        most = min(features, self.max_features or features)
        if self.search == "structure":
            return [most]
        fewer = {count for count in (most // 2, most // 4, related) if 0 < count < most}
        return [most] * 5 + sorted(fewer, reverse=True)

    def widths(self, usual: Sequence[int]) -> tuple[int, ...]:
        """Hidden layers that are `usual` for the default `hidden`, cut or widened for this one."""
        growth = max(max(self.hidden, default=0) / max(Space.hidden), 1)
        return tuple(map(min, (round(growth * width) for width in usual), self.hidden))
