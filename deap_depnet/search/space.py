"""What the compact search may vary, and where it starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deap_depnet.errors import InputError, require_choice, require_count
from deap_depnet.genome.genes import write_gray
from deap_depnet.genome.network import NetworkLayout
from deap_depnet.networks import ACTIVATIONS, Architecture
from deap_depnet.training import Training
from deap_depnet.validation import Checked

SEARCHES = ("both", "features", "structure")
DEFAULT_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class Space(Checked):
    """What `compact_toolbox` may vary.

    `search` is "features" (of a dense network), "structure" (on all features) or "both".
    `max_connections` is by default a tenth of the dense network's, unless only features are
    searched. The last four list the values that each hyperparameter may take, in order; the
    search starts from the middle of each list.
    """

    search: str = "both"
    hidden: Sequence[int] = (100, 50)
    max_connections: int | None = None
    max_features: int | None = None
    cross_layer: bool = True
    learning_rates: Sequence[float] = (0.005, 0.01, 0.02)
    weight_decays: Sequence[float] = (3e-4, 1e-3, 3e-3, 1e-2, 3e-2)
    dropouts: Sequence[float] = (0.0, 0.1, 0.25)
    activations: Sequence[str] = ("sigmoid", "relu", "tanh")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("search", self.search, SEARCHES)
        for name in ("max_connections", "max_features"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        if self.search == "structure" and self.max_features is not None:
            raise InputError("max_features needs a search of features, not of structure alone")
        for name in ("hidden", "learning_rates", "weight_decays", "dropouts", "activations"):
            if np.ndim(getattr(self, name)) != 1 or not (
                len(getattr(self, name)) or name == "hidden"
            ):
                raise InputError(f"{name} must be a list of values, not {getattr(self, name)!r}")
            object.__setattr__(self, name, tuple(getattr(self, name)))
        for width in self.hidden:
            require_count("a layer's width", width)
        for field in ("learning_rate", "weight_decay", "dropout"):
            for value in getattr(self, f"{field}s"):
                Training(**{field: value})
        for activation in self.activations:
            require_choice("activation", activation, ACTIVATIONS)

    def widths(self, usual: Sequence[int]) -> tuple[int, ...]:
        """Hidden layers that suit the default `hidden`, cut or widened to suit this one."""
        growth = max(max(self.hidden, default=0) / max(Space.hidden), 1)
        return tuple(map(min, (round(growth * width) for width in usual), self.hidden))

    def layout(self, dense: Architecture) -> NetworkLayout:
        if self.search == "features":
            sizes = [self.max_connections]
        else:
            most = self.max_connections or max(int(DEFAULT_SHARE * dense.connections), 1)
            sizes = [max(most // divisor, 1) for divisor in (8, 4, 2, 1)]
        choices: dict[str, Sequence[Any]] = {
            "learning_rate": self.learning_rates,
            "weight_decay": self.weight_decays,
            "dropout": self.dropouts,
            "activation": self.activations,
            "connections": sizes,
        }
        return NetworkLayout(dense.widths, choices)

    def references(
        self, layout: NetworkLayout, merit: np.ndarray, related: int
    ) -> list[np.ndarray]:
        """The bits of sound first guesses, with half of the units and the whole budget.

        The first has all features. If at most half are `related` to the label, a second has those.
        """
        middles = {name: (len(values) - 1) // 2 for name, values in layout.choices.items()}
        genes = middles | {"connections": len(layout.choices["connections"]) - 1}
        counts = [len(merit)]
        if self.search != "structure" and 0 < 2 * related <= len(merit):
            counts.append(related)
        return [self._bits(layout, merit, count, 0.5, [], genes) for count in counts]

    def draw(
        self, layout: NetworkLayout, merit: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The bits of a random individual. Most lie near the reference."""
        features = len(merit) if rng.random() < 0.3 else round(len(merit) ** rng.uniform(0.3, 1))
        crossing = [name for name in layout.cross_layer_segments if rng.random() < 0.1]
        genes = {}
        for name, values in layout.choices.items():
            last = len(values) - 1
            usual = last if name == "connections" else last // 2
            genes[name] = usual if rng.random() < 0.5 else int(rng.integers(len(values)))
        return self._bits(layout, merit, features, rng.uniform(0.2, 0.6), crossing, genes)

    def _bits(
        self,
        layout: NetworkLayout,
        merit: np.ndarray,
        features: int,
        unit_share: float,
        crossing: list[str],
        genes: dict[str, int],
    ) -> np.ndarray:
        """Fully connected layers on the `features` of most merit. Training thins them."""
        segments = {name: np.ones(shape, dtype=bool) for name, shape in layout.shapes.items()}
        for name in layout.cross_layer_segments:
            segments[name][:] = name in crossing and self.cross_layer and self.search != "features"
        if self.search != "structure":
            count = min(features, self.max_features or features)
            segments["features"][np.argsort(-merit, kind="stable")[count:]] = False
        if self.search != "features":
            for name in layout.layers[1:]:
                segments[name][max(round(unit_share * len(segments[name])), 1) :] = False
        segments |= {name: write_gray(index, len(segments[name])) for name, index in genes.items()}
        return layout.encode(segments)
