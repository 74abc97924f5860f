"""The chromosome of the default search: a gene for each choice in a network's `Recipe`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from deap_depnet.fusion.recipes import Recipe
from deap_depnet.genome.genes import GeneLayout
from deap_depnet.search.space import Space


class Body(NamedTuple):
    """The sharpness of a network's bumps, or 0 for none, and its usual hidden layers."""

    bumps: float
    hidden: tuple[int, ...]


LINEAR, NARROW, WIDE = Body(0.0, ()), Body(0.0, (8,)), Body(0.0, (48,))
DEEP, DEEP_AND_WIDE = Body(0.0, (32, 16)), Body(0.0, (48, 24))
BROAD_BUMPS, SHARP_BUMPS, DEEP_BUMPS = Body(0.5, ()), Body(2.0, ()), Body(1.0, (24,))
BODIES = (LINEAR, NARROW, WIDE, DEEP, DEEP_AND_WIDE, BROAD_BUMPS, SHARP_BUMPS, DEEP_BUMPS)
EPOCH_SHARES = (0.1, 0.2, 0.4)

# Networks that suit different tables, the most useful first, as changes to the usual one.
_USUAL = {
    "ranks": False,
    "emphasis": 0.5,
    "damping": 0.0,
    "first_activation": "relu",
    "last_activation": "tanh",
    "epoch_share": 0.2,
    "learning_rate": 0.04,
    "weight_decay": 0.01,
    "dropout": 0.1,
    "smoothing": 0.0,
}
_PORTFOLIO: tuple[dict[str, Any], ...] = (
    {"body": DEEP, "emphasis": 0.0, "epoch_share": 0.4, "weight_decay": 0.003},
    {"body": LINEAR, "damping": 3.0, "smoothing": 0.1},
    {"body": NARROW, "emphasis": 1.0},
    {"body": DEEP_BUMPS, "ranks": True, "emphasis": 0.25},
    {"body": SHARP_BUMPS, "emphasis": 0.25, "weight_decay": 0.003},
    {"body": WIDE, "ranks": True, "smoothing": 0.1, "weight_decay": 0.003},
)


class RecipeLayout(GeneLayout):
    """The genes of a `space`. `feature_counts` lists how many features a network may take.

    Networks train for a share of `epochs`. A value that is listed twice is drawn twice as often.
    """

    def __init__(self, space: Space, feature_counts: Sequence[int], epochs: int) -> None:
        self.space = space
        self.epochs = epochs
        super().__init__(
            {
                "features": feature_counts,
                "ranks": (False, False, True),
                "emphasis": (0.0, 0.25, 0.5, 1.0),
                "damping": (0.0, 0.0, 0.0, 0.5, 3.0, 20.0),
                "body": BODIES,
                "first_activation": space.activations,
                "last_activation": space.activations,
                "epoch_share": EPOCH_SHARES,
                "learning_rate": space.learning_rates,
                "weight_decay": space.weight_decays,
                "dropout": space.dropouts,
                "smoothing": (0.0, 0.0, 0.1, 0.3),
            }
        )

    def recipe(self, individual: Any) -> Recipe:
        """The network that a chromosome stands for. Genes with no effect on it leave no trace."""
        genes = self.values(individual)
        bumps, usual_widths = genes.pop("body")
        hidden = self.space.widths(usual_widths)
        first, last = genes.pop("first_activation"), genes.pop("last_activation")
        return Recipe(
            bumps=bumps,
            hidden=hidden,
            activations=(first, last)[: len(hidden)],
            epochs=max(round(genes.pop("epoch_share") * self.epochs), 1),
            dropout=genes.pop("dropout") * bool(hidden),
            **genes,
        )

    def portfolio(self, features: int) -> list[np.ndarray]:
        """The chromosomes of a few sound and different networks on so many `features`."""
        wanted = [_USUAL | {"features": features} | changes for changes in _PORTFOLIO]
        return [
            self.bits({name: _nearest(self.choices[name], value) for name, value in own.items()})
            for own in wanted
        ]


def _nearest(values: Sequence[Any], wanted: Any) -> int:
    """The place of the value most like the `wanted` one, which a user's list may lack."""
    if isinstance(wanted, float):
        return int(np.abs(np.subtract(values, wanted)).argmin())
    return values.index(wanted) if wanted in values else 0
