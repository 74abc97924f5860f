"""Everything that decides the result of an analysis, and the methods that it describes."""

from dataclasses import dataclass, replace

from deap_depnet.data import SCALINGS, Dataset
from deap_depnet.errors import InputError, require_choice, require_count
from deap_depnet.evaluation.baselines import BASELINES
from deap_depnet.evaluation.method import Method
from deap_depnet.evaluation.pipeline import Pipeline
from deap_depnet.evaluation.stages import CompactSearch, FeatureSearch, StructureSearch
from deap_depnet.search import GUO_FEATURES
from deap_depnet.training import ENGINES, Training

PRESETS = ("compact", "papers")
EVOLVED, DENSE = "evolved network", "dense network"


@dataclass(frozen=True, kw_only=True)
class Papers:
    """Guo's procedure: LDA feature selection, then a search of connections, then `training`."""

    selection: FeatureSearch = FeatureSearch(variation=GUO_FEATURES, generations=1000, elite=0)
    structure: StructureSearch = StructureSearch()
    training: Training = Training(epochs=800, stopping="validation_loss")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`preset` chooses between `compact` and `papers`.

    Both take the layer widths, what to search and the feature budget from `compact.space`.
    `dense` trains the dense network that the result is compared with.
    """

    preset: str = "compact"
    seed: int = 0
    permutations: int = 0
    outer_folds: int | None = None
    inner_folds: int = 3
    scaling: str = "zscore"
    engine: str = "auto"
    device: str = "cpu"
    compact: CompactSearch = CompactSearch()
    papers: Papers = Papers()
    dense: Training = Training(epochs=200, learning_rate=0.01)

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, PRESETS)
        require_choice("scaling", self.scaling, SCALINGS)
        require_choice("engine", self.engine, ENGINES)
        require_count("seed", self.seed, minimum=0)
        require_count("permutations", self.permutations, minimum=0)
        require_count("inner_folds", self.inner_folds, minimum=2)
        if self.outer_folds is not None:
            require_count("outer_folds", self.outer_folds, minimum=2)
        if self.preset == "papers" and self.compact.space.max_connections is not None:
            raise InputError("the papers' search has no budget of connections")

    def pipeline(self, data: Dataset) -> Pipeline:
        if self.preset == "compact":
            return replace(self._dense(), structure=self.compact)
        space, selection = self.compact.space, self.papers.selection
        # Unbounded, the LDA fitness ends with one feature. Guo kept about half.
        features = data.X.shape[1]
        size = min(space.max_features or selection.max_features or -(-features // 2), features)
        pinned = replace(selection, min_features=size, max_features=size)
        return replace(
            self._dense(),
            training=self.papers.training,
            selection=() if space.search == "structure" else (pinned,),
            structure=None if space.search == "features" else self.papers.structure,
        )

    def baselines(self) -> dict[str, Method]:
        return {DENSE: self._dense(), **BASELINES}

    def _dense(self) -> Pipeline:
        return Pipeline(
            hidden=tuple(self.compact.space.hidden),
            training=self.dense,
            scaling=self.scaling,
            inner_folds=self.inner_folds,
        )
