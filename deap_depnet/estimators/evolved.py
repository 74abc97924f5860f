"""The default search as an estimator."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from deap_depnet.data import Dataset
from deap_depnet.estimators.base import Classifier, Predictor, Regressor
from deap_depnet.estimators.pipeline import Pipeline
from deap_depnet.estimators.searches import Searches, Steps
from deap_depnet.estimators.stages import CompactSearch
from deap_depnet.search import Space
from deap_depnet.search.space import Searched

_DEFAULT = CompactSearch()


@dataclass(eq=False, repr=False)
class _EvolvedMLP(Predictor):
    """The parameters are those of `EvolvedMLPClassifier`."""

    hidden: Sequence[int] = Space.hidden
    _: KW_ONLY
    search: Searched = Space.search
    max_connections: int | None = None
    max_features: int | None = None
    population: int = _DEFAULT.population
    generations: int = _DEFAULT.generations
    epochs: int = _DEFAULT.epochs
    relative: bool = False
    cv: Any = 3
    device: str = "cpu"
    random_state: Any = 0
    n_jobs: int | None = None

    effort = 100.0

    @property
    def _balances(self) -> bool:
        return False

    def fit_steps(self, data: Dataset, searches: Searches) -> Steps[None]:
        space = Space(
            search=self.search,
            hidden=self.hidden,
            max_connections=self.max_connections,
            max_features=self.max_features,
        )
        search = CompactSearch(
            population=self.population,
            generations=self.generations,
            epochs=self.epochs,
            balance_classes=self._balances,
            space=space,
        )
        pipeline = Pipeline(
            hidden=self.hidden,
            structure=search,
            inner_folds=self.cv,
            device=self.device,
            random_state=self._seed(),
        )
        yield from pipeline.fit_steps(data.with_relative() if self.relative else data, searches)
        choices = pipeline.choices_
        if self.relative and not data.relative:
            choices = choices.by_source(pipeline.model_.relative)
        self._keep(data, pipeline.models_, choices)


@dataclass(eq=False, repr=False, kw_only=True)
class EvolvedMLPClassifier(Classifier, _EvolvedMLP):
    """One small, calibrated network that fuses an evolved population.

    It imputes and scales its own inputs. After `fit`, `model_` is a `MaskedMLP` that takes the
    features flagged in `support_`, and `choices_` has the search's record.

    Attributes:
        hidden: The widths of the dense network, which the result never exceeds.
        search: What to evolve: "features", "structure" or "both".
        max_connections: The budget; by default a tenth of the dense network's.
        max_features: The most features that the model may use.
        population: The individuals in each generation.
        generations: How many follow the first.
        epochs: Individuals train for 10% to 40% of this, and the model for twice this.
        balance_classes: Give each class the same total weight.
        relative: Also use each feature's z-score within its participant. `predict` then needs
            `groups`, and several rows of each new participant.
        cv: The inner folds: a number of group folds, a scikit-learn splitter, or pairs of rows.
        device: "cpu", or a PyTorch device such as "cuda".
        random_state: Fixes every random choice.
        n_jobs: The number of threads.
    """

    balance_classes: bool = False

    @property
    def _balances(self) -> bool:
        return self.balance_classes


class EvolvedMLPRegressor(Regressor, _EvolvedMLP):
    """`EvolvedMLPClassifier` for a measurement, with the same parameters but `balance_classes`.

    It scales the label by the training rows, and predicts in the label's own units.
    """
