"""Everything that decides the result of an analysis, and the methods that it describes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from deap_depnet.data import DEFAULT_SCALING, Dataset, Scaling
from deap_depnet.errors import InputError, require_choice
from deap_depnet.estimators import CompactSearch, FeatureSearch, Pipeline, StructureSearch
from deap_depnet.estimators.baselines import baselines
from deap_depnet.estimators.portfolio import Portfolio
from deap_depnet.estimators.sets import SetSearch
from deap_depnet.evaluation.metrics import SCORINGS
from deap_depnet.search import GUO_FEATURES
from deap_depnet.search.panel_sizes import SIZES
from deap_depnet.search.sets import set_toolbox
from deap_depnet.training import EngineName, Training, require_device
from deap_depnet.validation import Checked, Count, Several, Whole, updated

EVOLVED, DENSE = "evolved network", "dense network"


@dataclass(frozen=True, kw_only=True)
class Papers(Checked):
    """Guo's procedure: LDA feature selection, then a search of connections, then `training`."""

    selection: FeatureSearch = field(
        default_factory=lambda: FeatureSearch(variation=GUO_FEATURES, generations=1000, elite=0)
    )
    structure: StructureSearch = field(default_factory=StructureSearch)
    training: Training = Training(epochs=800, stopping="validation_loss")


@dataclass(frozen=True, kw_only=True)
class Settings(Checked):
    """The keys of a settings file.

    Attributes:
        preset: Chooses between `compact` and `papers`. Both take the layer widths, what to search
            and the feature budget from `compact.space`.
        metric: What the verdict tests; by default AUC, or R² for a measurement.
        seed: Fixes every random choice.
        permutations: How many label shuffles give a p-value.
        outer_folds: By default one participant is left out, up to 20; above that, 10 folds.
        inner_folds: The folds that guide each search.
        scaling: How features are scaled, for every method.
        relative: Add each feature's z-score within its participant, for every method.
        choose_sets: Choose among whole feature sets before the search.
        panel_sizes: The numbers of features whose held-out scores are reported; none for no curve.
        engine: What trains the networks.
        device: Where it does so.
        compact: The default search. Its `balance_classes` applies to every method.
        papers: Guo's procedure.
        dense: How the dense baseline trains.
    """

    preset: Literal["compact", "papers"] = "compact"
    metric: str | None = None
    seed: Whole = 0
    permutations: Whole = 0
    outer_folds: Several | None = None
    inner_folds: Several = 3
    scaling: Scaling = DEFAULT_SCALING
    relative: bool = False
    choose_sets: bool = False
    panel_sizes: Sequence[Count] = SIZES
    engine: EngineName = "auto"
    device: str = "cpu"
    compact: CompactSearch = field(default_factory=CompactSearch)
    papers: Papers = field(default_factory=Papers)
    dense: Training = Training(epochs=200, learning_rate=0.01)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_device(self.device)
        if self.choose_sets and (self.preset == "papers" or self.compact.space.max_features):
            raise InputError("a search of sets cannot go with max_features or the papers' preset")
        if self.preset == "papers" and self.compact.space.max_connections is not None:
            raise InputError("the papers' search has no budget of connections")

    def require_fit_for(self, data: Dataset) -> None:
        """Refuse, before any work, what cannot be done with this table."""
        if len(data.participants) < 3:
            raise InputError(
                "there are only 2 participants; at least 3 are needed: to train on, to guide the "
                "search, and to test"
            )
        if self.metric is not None:
            require_choice("for this label, metric", self.metric, SCORINGS[data.label.task].metrics)
        if self.compact.balance_classes:
            data.label.require_classes("balance_classes")
        if self.choose_sets:
            set_toolbox(data)

    def quick_pipeline(self) -> Pipeline:
        """What stands in for the search where many models are needed."""
        return replace(self._dense(), structure=Portfolio(self.compact))

    def pipeline(self, data: Dataset) -> Pipeline:
        if self.preset == "compact":
            sets = (SetSearch(),) if self.choose_sets else ()
            return replace(self._dense(), selection=sets, structure=self.compact)
        space, selection = self.compact.space, self.papers.selection
        # Unbounded, the LDA fitness ends with one feature. Guo kept about half.
        features = data.X.shape[1]
        size = min(space.max_features or selection.max_features or -(-features // 2), features)
        least = size if selection.min_features == 1 else selection.min_features
        pinned = updated(selection, {"min_features": least, "max_features": size})
        return replace(
            self._dense(),
            training=self._balanced(self.papers.training),
            selection=() if space.search == "structure" else (pinned,),
            structure=None if space.search == "features" else self.papers.structure,
        )

    def baselines(self, data: Dataset) -> dict[str, Any]:
        others = baselines(data.label, self.scaling, self.compact.balance_classes)
        return {DENSE: self._dense(), **others}

    def _dense(self) -> Pipeline:
        return Pipeline(
            hidden=self.compact.space.hidden,
            training=self._balanced(self.dense),
            scaling=self.scaling,
            inner_folds=self.inner_folds,
            engine=self.engine,
            device=self.device,
        )

    def _balanced(self, training: Training) -> Training:
        return replace(training, balance_classes=True) if self.compact.balance_classes else training
