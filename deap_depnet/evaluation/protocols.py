"""Score scikit-learn estimators on held-out participants.

nested: every choice is made anew in each fold, from its training participants alone.
published: what the papers did. Searches see all participants, and training watches the held-out
ones. It flatters the result, and is here only to replicate them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.base import clone

from deap_depnet.data import Dataset, Fold, resolve_folds
from deap_depnet.errors import InputError
from deap_depnet.estimators import Choices, Outcome, Scaled
from deap_depnet.estimators.base import Predictor
from deap_depnet.estimators.searches import Searches
from deap_depnet.evaluation.results import Evaluation, FoldResult
from deap_depnet.runtime.cores import using_threads
from deap_depnet.runtime.identity import digest
from deap_depnet.runtime.states import stored
from deap_depnet.runtime.store import Checkpoint, Store, open_store
from deap_depnet.runtime.tasks import Progress, Step, run_tasks
from deap_depnet.validation import Count, Whole, checked

Protocol = Literal["nested", "published"]


@stored("fold so far")
class FoldState(NamedTuple):
    """The results of the methods that are done, and the searches that all of them share."""

    results: dict[str, FoldResult]
    searches: Searches


@dataclass(frozen=True)
class _Study:
    """What every fold needs. It reaches each worker once."""

    data: Dataset
    methods: Mapping[str, Any]
    protocol: Protocol
    seed: int

    def labelled(self, shuffle: int) -> Dataset:
        """Shuffles count from 1, and 0 is the real labels."""
        return self.data.shuffle_labels([self.seed, shuffle]) if shuffle else self.data


@checked
def evaluate(
    data: Dataset,
    methods: Mapping[str, Any],
    protocol: Protocol = "nested",
    *,
    folds: Any = None,
    seed: Whole = 0,
    threads: Count | None = None,
    checkpoint: Checkpoint = None,
    progress: Progress | None = None,
) -> dict[str, Evaluation]:
    """Fit a clone of every method in each of the same folds, and score it on the held-out rows.

    Args:
        data: The table.
        methods: scikit-learn estimators by name. Each gets the participants if it takes `groups`.
            Methods that include the same search share it.
        protocol: "published" is only for replicating the papers.
        folds: A number of group folds, a scikit-learn splitter, or pairs of training and held-out
            row numbers. By default one participant is left out, up to 20; above that, 10 folds.
        seed: Draws the folds, and is added to every `random_state`.
        threads: Every core by default. Under SCOOP the folds go to its workers instead.
        checkpoint: A folder. The same call resumes from it, and any other is refused.
        progress: Is told how many folds are done, and of how many.
    """
    study = _Study(data, methods, protocol, seed)
    return _evaluate(study, [0], folds, threads, checkpoint, progress)[0]


@checked
def evaluate_shuffled(
    data: Dataset,
    methods: Mapping[str, Any],
    shuffles: Count | Sequence[Count],
    protocol: Protocol = "nested",
    *,
    folds: Any = None,
    seed: Whole = 0,
    threads: Count | None = None,
    checkpoint: Checkpoint = None,
    progress: Progress | None = None,
) -> list[dict[str, Evaluation]]:
    """`evaluate`, with the same arguments, on shuffled labels. No choices are kept.

    `shuffles` is how many there are, or lists their numbers, which count from 1.
    """
    study = _Study(data, methods, protocol, seed)
    numbers = range(1, shuffles + 1) if isinstance(shuffles, int) else shuffles
    return _evaluate(study, numbers, folds, threads, checkpoint, progress)


def seeded(method: Any, seed: int) -> Predictor:
    """A fresh copy of any estimator, with `seed` added to every `random_state` in it."""
    if not all(hasattr(method, name) for name in ("fit", "predict", "get_params")):
        raise InputError(f"a method must be a scikit-learn estimator that predicts, not {method!r}")
    method = clone(method if isinstance(method, Predictor) else Scaled(method, None))
    seeds = {
        name: ((own or 0) + seed) % 2**32
        for name, own in method.get_params().items()
        if name.split("__")[-1] == "random_state" and isinstance(own, int | None)
    }
    return method.set_params(**seeds)


def fold_name(shuffle: int, fold: int) -> str:
    return f"shuffle{shuffle}-fold{fold}" if shuffle else f"fold{fold}"


def _evaluate(
    study: _Study,
    shuffles: Sequence[int],
    folds: Any,
    threads: int | None,
    checkpoint: Checkpoint,
    progress: Progress | None,
) -> list[dict[str, Evaluation]]:
    for method in study.methods.values():
        seeded(method, study.seed)
    if isinstance(folds, Iterator):
        folds = list(folds)
    plans = {k: _outer_folds(study.labelled(k), folds, study.seed) for k in {0, *shuffles}}
    identity = vars(study) | {"sets": study.data.feature_sets, "folds": digest(plans[0])}
    plans = {k: plans[k] for k in shuffles}
    with open_store(checkpoint, identity) as store, using_threads(threads):
        states = _run_folds(study, plans, store, progress)
    return [
        {
            name: Evaluation(
                study.labelled(k),
                [states[fold_name(k, number)].results[name] for number in range(len(plan))],
            )
            for name in study.methods
        }
        for k, plan in plans.items()
    ]


def _outer_folds(data: Dataset, folds: Any, seed: int) -> list[Fold]:
    plan = resolve_folds(data, folds, seed, whole_participants=True)
    if np.bincount(np.concatenate([fold.test for fold in plan])).max() > 1:
        raise InputError("the folds hold out some rows more than once, so they cannot be pooled")
    return plan


def _run_folds(
    study: _Study, plans: dict[int, list[Fold]], store: Store | None, progress: Progress | None
) -> dict[str, FoldState]:
    shared: dict[int, dict[str, Outcome]] = {k: {} for k in plans}

    def run(most_folds: int | None) -> dict[str, FoldState]:
        tasks = {
            fold_name(k, number): partial(_fold_steps, k, fold, shared[k], number == 0)
            for k, plan in plans.items()
            for number, fold in enumerate(plan[:most_folds])
            if fold_name(k, number) not in states
        }
        return states | run_tasks(tasks, study, store, progress) if tasks else states

    states: dict[str, FoldState] = {}
    if study.protocol == "published":
        # Its searches are the same in every fold, so the first fold does them for all.
        states = run(1)
        shared = {k: states[fold_name(k, 0)].searches.finished for k in plans}
    return run(None)


def _fold_steps(
    shuffle: int,
    fold: Fold,
    shared: dict[str, Outcome],
    is_first: bool,
    study: _Study,
    state: FoldState | None,
) -> Iterator[Step]:
    data, published = study.labelled(shuffle), study.protocol == "published"
    results = dict(state.results) if state else {}
    searches = state.searches.saved() if state else Searches(dict(shared))
    methods = {name: seeded(method, study.seed) for name, method in study.methods.items()}
    total = sum(method.effort for method in methods.values())

    def step(effort_spent: float) -> Step:
        done = (sum(methods[name].effort for name in results) + effort_spent) / (total + 1)
        return Step(done, lambda: FoldState(dict(results), searches.saved()))

    for name in [name for name in methods if name not in results]:
        method = methods[name]
        if published:
            steps = method.published_steps(data, fold, searches)
        else:
            steps = method.fit_steps(data.take(fold.train), searches)
        for share in steps:
            yield step(share * method.effort)
        # A permutation test has thousands of folds, and needs nothing but their predictions.
        choices = Choices(features=[]) if shuffle else method.choices_
        estimates = method.estimates(data.X[fold.test], data.groups[fold.test])
        results[name] = FoldResult(fold.test, estimates, choices)
        yield step(0)
    yield Step(1, lambda: FoldState(results, searches if published and is_first else Searches()))
