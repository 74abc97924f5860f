"""Every method of the benchmark. A new model, selector or control is added here alone."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

import deap_depnet
from deap_depnet.estimators import EvolvedMLPClassifier, GeneticFeatureSelector

from peers import models, networks, selectors
from quality.controls import RandomPanel, drawn_at_once

SIZES = (4, 10)


@cache
def package_digest() -> str:
    sources = sorted(Path(deap_depnet.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@dataclass(frozen=True)
class Step:
    """A model or a selector. It is cloned for each fold, and given the problem's seed.

    Ours get the features as they are, and the peers get z-scores without gaps. A kept result
    lasts until the estimator's parameters change, or for ours the package's source. Raise
    `revision` when a peer's code changes. A selector with `one_path` is fitted once, and its
    `order_` serves every size; any other is fitted for each size, by its `n_features`.
    """

    name: str
    estimator: BaseEstimator
    ours: bool = False
    one_path: bool = False
    revision: int = 1

    @property
    def recipe(self) -> str:
        parameters = " ".join(self.estimator.__repr__(N_CHAR_MAX=10_000).split())
        return f"{parameters}, {package_digest() if self.ours else self.revision}"


@dataclass(frozen=True)
class Method:
    """A model on all features, or on the `size` features that `selector` chooses."""

    model: Step
    selector: Step | None = None
    size: int | None = None

    @property
    def name(self) -> str:
        if self.selector is None:
            return self.model.name
        return f"{self.selector.name} ({self.size}) + {self.model.name}"


@dataclass(frozen=True)
class Job:
    """One of our methods, and those that it should beat."""

    title: str
    ours: Method
    rivals: Sequence[Method]


SVM = Step("SVM", models.RbfSvm())
TUNED_SVM = Step("tuned SVM", models.RbfSvm(costs=(1, 3, 10, 100), widths=(0.1, 0.3, 1, 3)))
MODELS = (
    SVM,
    TUNED_SVM,
    Step("logistic regression", models.TunedLogisticRegression()),
    Step("extra trees", ExtraTreesClassifier(300)),
    Step("LightGBM", models.LightGBM()),
    Step("dense network", networks.DenseNetwork()),
    Step("magnitude pruning", networks.DenseNetwork(share=0.1)),
    Step("RealMLP", models.RealMLP()),
)
FORWARD = Step("forward selection", selectors.ForwardSelection(max(SIZES)), one_path=True)
SEARCHERS = (
    FORWARD,
    Step("sklearn-genetic-opt", selectors.GeneticOpt(max(SIZES))),
    Step("abess", selectors.Abess(max(SIZES))),
)
FILTERS = (
    Step("mRMR", selectors.Mrmr(max(SIZES)), one_path=True),
    Step("ANOVA", selectors.Anova(max(SIZES)), one_path=True),
)
SELECTORS = (
    *SEARCHERS,
    *FILTERS,
    Step("recursive elimination", selectors.RecursiveElimination(min(SIZES)), one_path=True),
    Step("LassoNet", selectors.LassoNet(min(SIZES)), one_path=True),
)
PANEL_MODELS = (
    SVM,
    Step("logistic regression", LogisticRegression(C=3, max_iter=2000)),
    Step("extra trees", ExtraTreesClassifier(100, min_samples_leaf=2)),
)

RANDOM_PANELS = (Step("random search", RandomPanel(max(SIZES)), ours=True),)


def jobs(quick: bool = False) -> list[Job]:
    """`quick` makes our searches tiny."""
    effort: dict[str, Any] = {"population": 4, "generations": 1} if quick else {}
    fused = Step("ours", EvolvedMLPClassifier(**effort), ours=True)
    selector = Step("our selector", GeneticFeatureSelector(**effort), ours=True)
    # These cost too much to follow every selector, so they follow those that compare whole panels.
    dear_models = (TUNED_SVM, replace(fused, name="fused networks"))

    def within(size: int) -> Method:
        estimator = clone(fused.estimator).set_params(max_features=size)
        return Method(Step(f"ours ({size})", estimator, ours=True))

    def panels(choosers: Sequence[Step], size: int, then: Sequence[Step]) -> list[Method]:
        return [Method(model, chooser, size) for chooser in choosers for model in then]

    found = [Job("All features", Method(fused), [Method(model) for model in MODELS])]
    for size in SIZES:
        rivals = panels(SELECTORS, size, PANEL_MODELS)
        rivals += panels(SEARCHERS, size, dear_models)
        found.append(Job(f"{size} features", within(size), rivals))
    few, more = SIZES
    filters = panels(FILTERS, more, PANEL_MODELS)
    found.append(Job(f"{few} features against filters with {more}", within(few), filters))
    for size in SIZES:
        alone, forward = panels((selector, FORWARD), size, [SVM])
        found.append(Job(f"The selector alone, {size} features", alone, [forward]))
    drawn = Method(Step("random networks", drawn_at_once(fused.estimator), ours=True))
    found.append(Job("Evolved against random networks", Method(fused), [drawn]))
    for size in SIZES:
        evolved, *controls = panels((selector, *RANDOM_PANELS), size, [SVM])
        found.append(Job(f"Evolved against random panels of {size}", evolved, controls))
    return found


def methods_of(jobs: Sequence[Job]) -> dict[str, Method]:
    return {method.name: method for job in jobs for method in (job.ours, *job.rivals)}
