"""Scaling, feature selection, structure search, training and pruning, as one method."""

import time
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from deap_depnet.data import Dataset, Fold
from deap_depnet.errors import require_count
from deap_depnet.evaluation.method import Context, NewRows
from deap_depnet.evaluation.stages import (
    FeatureSearch,
    Pruning,
    RandomMask,
    Structure,
    job_state,
    state_job,
)
from deap_depnet.networks import Architecture
from deap_depnet.search.checkpoints import State
from deap_depnet.search.toolboxes import FILTERS
from deap_depnet.training import Job, Trainer, Training
from deap_depnet.training.thinning import path_strengths

if TYPE_CHECKING:
    from deap_depnet.networks.mlp import MaskedMLP


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """With no stages it is a dense network.

    `features` names the feature set to start from, and the `selection` searches' choices are
    united. `inner_folds` is the number of group folds that guide searches and early stopping.
    The final network is trained `repeats` times from successive seeds; searches run once.
    `keep_weights` adds the first repeat's scaler and weights to each fold's result, and
    `keep_curves` its curves, which only the published protocol can watch.
    """

    hidden: tuple[int, ...] = (100, 50)
    activations: str | tuple[str, ...] | None = None
    training: Training = Training(epochs=800, stopping="validation_loss")
    scaling: str = "zscore"
    features: str = "ALL"
    selection: tuple[FeatureSearch, ...] = ()
    structure: Structure | None = None
    pruning: Pruning | None = None
    inner_folds: int | None = None
    repeats: int = 1
    keep_weights: bool = False
    keep_curves: bool = False

    def __post_init__(self) -> None:
        require_count("repeats", self.repeats)

    @property
    def effort(self) -> float:
        searches = self.structure is not None and not isinstance(self.structure, RandomMask)
        wrappers = sum(search.fitness not in FILTERS for search in self.selection)
        return self.repeats + 100 * (searches + wrappers)

    def design(self, data: Dataset, context: Context) -> State:
        """The chosen "features", the "job" to train on them, and the searches' records."""
        data = data.select(self.features)
        selections = [
            search.run(self._trainer(data, context), context) for search in self.selection
        ]
        if selections:
            data = data.select([name for record in selections for name in record["features"]])
        architecture = Architecture(
            data.X.shape[1], self.hidden, len(data.classes), self.activations
        )
        job, record = Job(architecture, replace(self.training, seed=context.seed)), None
        if self.structure is not None:
            job, record = self.structure.run(self._trainer(data, context), job, context)
        return {
            "features": data.feature_names,
            "job": job_state(job),
            "selections": selections,
            "structure": record,
        }

    def fit(self, design: State, train: Dataset, context: Context) -> "MaskedMLP":
        """The designed network, trained on all of `train`."""
        return self._fit(design, train, None, context, repeat=0)[0]

    def predict(self, design: State, train: Dataset, new: NewRows, context: Context) -> State:
        probabilities, details = [], []
        for repeat in range(self.repeats):
            model, facts = self._fit(design, train, new, context, repeat)
            columns = train.feature_mask(model.feature_names)
            probabilities.append(model.predict_proba(new.X[:, columns], new.groups))
            details.append(facts)
        result = details[0] | {"probabilities": np.array(probabilities), "design": design}
        for name in ("epochs", "units", "connections", "seconds"):
            result[name] = np.array([facts[name] for facts in details])
        return result

    def _trainer(self, data: Dataset, context: Context) -> Trainer:
        return Trainer(data, self.inner_folds, self.scaling, **context.training_options)

    def _fit(
        self, design: State, train: Dataset, new: NewRows | None, context: Context, repeat: int
    ) -> tuple["MaskedMLP", State]:
        from deap_depnet.networks.editing import shrink
        from deap_depnet.networks.pruning import prune

        started, facts = time.perf_counter(), {}
        job = state_job(design["job"])
        job = replace(job, training=replace(job.training, seed=context.seed + repeat))
        trainer = self._trainer(train.select(design["features"]), context)
        if new is None or new.codes is None:
            model, epochs = trainer.fit(job)
        else:
            # The papers watched the held-out participant, and Guo stopped by its loss.
            both = train.extend(*new).select(design["features"])
            fold = Fold(np.arange(len(train)), np.arange(len(train), len(both)))
            watching = replace(trainer, data=both, folds=[fold]).across_folds
            curves = self.keep_curves and repeat == 0
            (trained,) = watching.train([job], parameters=True, curves=curves)
            model, epochs = trainer.model(job, trained.parameters[0]), int(trained.epochs[0])
            if curves:
                facts["curves"] = trained.curves[0][~np.isnan(trained.curves[0, :, 0])]
        if self.pruning is not None:
            model, _ = prune(model, trainer.data.X, trainer.data.groups, **asdict(self.pruning))
        if job.connections < job.architecture.connections:
            model = shrink(model)
        if self.keep_weights:
            facts |= {"scaler": vars(model.scaler), "weights": model.flat_parameters()}
        return model, facts | {
            "importance": _importance(model, train),
            "used": train.feature_mask(model.feature_names),
            "epochs": epochs,
            "units": sum(model.architecture.hidden),
            "connections": model.connections,
            "seconds": time.perf_counter() - started,
        }


def _importance(model: "MaskedMLP", data: Dataset) -> np.ndarray:
    """Each feature's share of the strength of all paths through the network."""
    strengths = path_strengths(model.architecture, model.flat_parameters())
    links = model.architecture.links(strengths).items()
    shares = np.zeros(len(data.feature_names))
    own = np.hstack([link for (source, _), link in links if source == 0]).sum(axis=1)
    shares[data.feature_mask(model.feature_names)] = own / (own.sum() or 1)
    return shares
