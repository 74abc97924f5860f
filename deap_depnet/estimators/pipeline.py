"""Scaling, feature selection, structure search, training and pruning, as one estimator."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from deap_depnet.data import DEFAULT_SCALING, Dataset, Fold, Scaler, Scaling
from deap_depnet.estimators.base import Classifier
from deap_depnet.estimators.choices import Choices, Outcome
from deap_depnet.estimators.panels import stage_for
from deap_depnet.estimators.searches import Search, Searches, Steps
from deap_depnet.estimators.stages import Pruning
from deap_depnet.fitness.estimator import fit_estimator
from deap_depnet.networks import Architecture
from deap_depnet.search.toolboxes import FILTERS
from deap_depnet.training import Job, Trainer, Training
from deap_depnet.validation import Count, checked_values


@dataclass(kw_only=True, eq=False, repr=False)
class Pipeline(Classifier):
    """A network made in stages. With none it is a dense network.

    Attributes:
        hidden: The widths of the hidden layers.
        activations: One name for all hidden layers, or one for each.
        training: How the final network is trained; by default as in Guo, for up to 800 epochs.
        scaling: How features are scaled, by the training rows.
        features: What to start from: a feature set's name, or a list of features.
        selection: `FeatureSearch`es or scikit-learn selectors, whose choices are united.
        structure: A `CompactSearch`, a `StructureSearch` or a `RandomMask`.
        pruning: Merges units after training.
        inner_folds: The folds that guide searches and early stopping: a number, or a splitter.
        repeats: The final network is trained so many times, from successive seeds.
        keep_curves: Record the first repeat's curves, which only the published protocol can watch.
        engine: "numba", "torch", or "auto" for the faster.
        device: "cpu", or a PyTorch device such as "cuda".
        random_state: Fixes every random choice.
        n_jobs: The number of threads.
    """

    hidden: Sequence[Count] = (100, 50)
    activations: str | Sequence[str] | None = None
    training: Training | None = None
    scaling: Scaling = DEFAULT_SCALING
    features: str | Sequence[str] = "ALL"
    selection: Sequence[Any] = ()
    structure: Any = None
    pruning: Pruning | None = None
    inner_folds: Any = None
    repeats: Count = 1
    keep_curves: bool = False
    engine: str = "auto"
    device: str = "cpu"
    random_state: Any = 0
    n_jobs: int | None = None

    @property
    def effort(self) -> float:  # type: ignore[override]
        searches = [own for own in (*self.selection, self.structure) if isinstance(own, Search)]
        return self.repeats + 100 * sum(getattr(s, "fitness", "") not in FILTERS for s in searches)

    def fit_steps(self, data: Dataset, searches: Searches) -> Steps[None]:
        return self._steps(data, None, searches)

    def published_steps(self, data: Dataset, fold: Fold, searches: Searches) -> Steps[None]:
        """The searches see all rows, and training watches the held-out ones, as in the papers."""
        return self._steps(data, fold, searches)

    def _steps(self, data: Dataset, watched: Fold | None, searches: Searches) -> Steps[None]:
        checked_values(Pipeline, self.get_params(deep=False))
        options = self.inner_folds, self.scaling, self.engine, self.device, self._seed()
        trainer, selections = Trainer(data.select(self.features), *options), []
        for selector in self.selection:
            selections.append((yield from _select(selector, trainer, searches)))
        if selections:
            chosen = [name for outcome in selections for name in outcome.features]
            trainer = replace(trainer, data=data.select(chosen))
        network = Architecture(
            trainer.data.X.shape[1], self.hidden, data.label.outputs, self.activations
        )
        training = self.training or Training(epochs=800, stopping="validation_loss")
        dense, structure = Job(network, replace(training, seed=trainer.seed)), None
        stage = stage_for(self.structure, trainer.data)
        if stage is not None:
            structure = yield from stage.design(trainer, dense, searches)

        curves: list[np.ndarray] = []
        if watched is not None:
            trainer = _Watching(
                trainer.data.take(watched.train),
                *options,
                watcher=replace(trainer, folds=[watched]),
                curves=curves if self.keep_curves else None,
            )
        trained = [self._train(trainer, dense, stage, structure, k) for k in range(self.repeats)]
        models, epochs, seconds = map(list, zip(*trained, strict=True))
        choices = Choices.of(
            models,
            epochs=epochs,
            seconds=seconds,
            selections=selections,
            structure=structure,
            curves=curves[0] if curves else None,
        )
        self._keep(data, models, choices)

    def _train(
        self, trainer: Trainer, dense: Job, stage: Any, structure: Outcome | None, repeat: int
    ) -> tuple[Any, int, float]:
        from deap_depnet.networks.editing import shrink
        from deap_depnet.networks.pruning import prune

        started = time.perf_counter()
        dense = replace(dense, training=replace(dense.training, seed=trainer.seed + repeat))
        if structure is None:
            model, epochs = trainer.fit(dense)
        else:
            model, epochs = stage.train(trainer, dense, structure)
        if self.pruning is not None:
            rows = trainer.data.select(model.feature_names)
            model, _ = prune(model, rows.X, rows.groups, **vars(self.pruning))
        if structure is not None:
            model = shrink(model)
        return model, epochs, time.perf_counter() - started


def _select(selector: Any, trainer: Trainer, searches: Searches) -> Steps[Outcome]:
    if isinstance(selector, Search):
        return (yield from selector.select(trainer, searches))
    data = trainer.data
    X = Scaler.of(data, trainer.scaling).transform(data.X, data.groups)
    support = fit_estimator(selector, X, data).get_support()
    return Outcome(features=data.select(support).feature_names, bits=support)


@dataclass(frozen=True, kw_only=True)
class _Watching(Trainer):
    """Trains on the one fold of `watcher`, so that it can stop by the held-out loss as Guo did."""

    watcher: Trainer
    curves: list[np.ndarray] | None = field(default=None, compare=False)

    def fit(self, job: Job) -> tuple[Any, int]:
        recording = self.curves == []
        (trained,) = self.watcher.across_folds.train([job], parameters=True, curves=recording)
        if self.curves is not None and recording:
            self.curves.append(trained.curves[0][~np.isnan(trained.curves[0, :, 0])])
        return self.model(job, trained.parameters[0]), int(trained.epochs[0])
