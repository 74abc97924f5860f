"""Fit a method on each fold of a problem, unless its result is kept."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from deap_depnet.errors import InputError
from deap_depnet.runtime.threads import raise_if_stopped

from public_tables import Problem
from quality.methods import SIZES, Method, Step
from quality.store import Arrays, Entry


@dataclass(frozen=True)
class Result:
    """Held-out `probabilities` for each row, and for each fold the flags of the `features` used.

    `connections` has each fold's count, or NaN for a model that is not a `MaskedMLP`.
    """

    probabilities: np.ndarray
    features: np.ndarray
    connections: np.ndarray


def compute_missing(folder: Path, task: tuple[Problem, Sequence[Method]]) -> None:
    problem, methods = task
    for method in methods:
        raise_if_stopped()
        try:
            result_of(method, problem, folder, compute=True)
        except ModuleNotFoundError as error:
            raise InputError(
                f"{method.name} needs {error.name}: install the bench extra, or use --skip"
            ) from None


def kept_results(folder: Path, problems: Sequence[Problem], method: Method) -> list[Result]:
    """One result for each problem, or none at all if any is missing."""
    results = [result_of(method, problem, folder, compute=False) for problem in problems]
    found = [result for result in results if result is not None]
    return found if len(found) == len(problems) else []


def result_of(method: Method, problem: Problem, folder: Path, compute: bool) -> Result | None:
    """The kept result. If there is none, it is computed and kept, or without `compute` is None."""

    def kept(name: str, recipe: str, work: Callable[[], Arrays]) -> Arrays | None:
        entry = Entry(folder, problem, name, recipe)
        arrays = entry.read()
        if arrays is None and compute:
            started = time.thread_time()
            arrays = work() | {"seconds": np.array([time.thread_time() - started])}
            entry.write(arrays)
        return arrays

    panels = np.ones((problem.folds, problem.X.shape[1]), dtype=bool)
    if method.selector is not None:
        selector = method.selector
        selected = kept(selector.name, selector.recipe, partial(select, selector, problem))
        if selected is None:
            return None
        panels = selected[str(method.size)]
    # The model's result depends on the panels, not on who chose them.
    recipe = f"{method.model.recipe}, {hashlib.sha256(panels.tobytes()).hexdigest()}"
    found = kept(method.model.name, recipe, partial(predict, method.model, problem, panels))
    if found is None:
        return None
    return Result(found["probabilities"], found["features"], found["connections"])


def select(step: Step, problem: Problem) -> Arrays:
    """For each size, the flags of the features that each fold's training rows chose."""
    features = problem.X.shape[1]
    panels = {size: np.ones((problem.folds, features), dtype=bool) for size in SIZES}
    sizes = [size for size in SIZES if size < features]
    for fold in range(problem.folds):
        train = problem.fold != fold
        X = inputs(step, problem.X, train)
        if step.one_path:
            order = fit(step, problem, X, train).order_
            for size in sizes:
                panels[size][fold] = np.isin(np.arange(features), order[:size])
        else:
            for size in sizes:
                panels[size][fold] = fit(step, problem, X, train, n_features=size).get_support()
    return {str(size): flags for size, flags in panels.items()}


def predict(step: Step, problem: Problem, panels: np.ndarray) -> Arrays:
    probabilities = np.zeros((len(problem.y), problem.classes), dtype=np.float32)
    features, connections = panels.copy(), np.full(problem.folds, np.nan)
    for fold, panel in enumerate(panels):
        train = problem.fold != fold
        X = inputs(step, problem.X[:, panel], train)
        model = fit(step, problem, X, train)
        probabilities[np.ix_(~train, model.classes_)] = model.predict_proba(X[~train])
        if step.ours:
            features[fold, panel] = model.support_
        connections[fold] = getattr(getattr(model, "model_", None), "connections", np.nan)
    return {"probabilities": probabilities, "features": features, "connections": connections}


def inputs(step: Step, X: np.ndarray, train: np.ndarray) -> np.ndarray:
    if step.ours:
        return X
    scaler = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    return scaler.fit(X[train]).transform(X)


def fit(step: Step, problem: Problem, X: np.ndarray, train: np.ndarray, **parameters: int) -> Any:
    estimator = clone(step.estimator).set_params(random_state=problem.seed, **parameters)
    groups = {"groups": problem.groups[train]} if has_fit_parameter(estimator, "groups") else {}
    return estimator.fit(X[train], problem.y[train], **groups)
