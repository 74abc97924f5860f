"""A permutation test of a whole procedure, which stops once its outcome is settled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deap_depnet.data import Dataset
from deap_depnet.evaluation.metrics import METRICS
from deap_depnet.evaluation.protocols import evaluate, evaluate_shuffled
from deap_depnet.runtime.spreading import worker_count
from deap_depnet.runtime.store import Store
from deap_depnet.runtime.tasks import Progress

# With fewer shuffles, the p-value cannot fall to 0.05.
FEWEST_SHUFFLES = 19
# Any number of folds gives a valid test, as long as the real labels get the same.
FOLDS = 4


@dataclass(frozen=True)
class PermutationTest:
    """The `metric` over so many `folds`: on the `real` labels, and on each of the `shuffled`.

    `accuracies` are those of the shuffles, if the label has classes.
    """

    metric: str
    folds: int
    real: float
    shuffled: tuple[float, ...]
    accuracies: tuple[float, ...] = ()

    @property
    def as_good(self) -> np.ndarray:
        """For each shuffle, whether it did at least as well as the real labels."""
        gains = METRICS[self.metric].sign * (np.array(self.shuffled) - self.real)
        # Equal scores can differ in their last bit, and must still count as ties.
        return gains >= -1e-12 * abs(self.real)

    @property
    def p_value(self) -> float:
        """The share of labellings, the real one among them, that did at least as well."""
        return float((1 + self.as_good.sum()) / (1 + len(self.shuffled)))

    @property
    def refutes(self) -> bool:
        """Whether there were enough shuffles to reach 0.05, and they did not."""
        return len(self.shuffled) >= FEWEST_SHUFFLES and self.p_value > 0.05


def shuffles_needed(as_good: np.ndarray, most: int) -> int | None:
    """After how many of `most` shuffles the test ends, or None if these are not enough.

    It ends early once so many have done as well as the real labels that p cannot reach 0.05. The
    p-value stays valid (Besag and Clifford, 1991).
    """
    hopeless = np.cumsum(as_good) + 1 > 0.05 * (most + 1)
    hopeless[: FEWEST_SHUFFLES - 1] = False
    if hopeless.any():
        return int(hopeless.argmax()) + 1
    return most if len(as_good) >= most else None


def permutation_test(
    data: Dataset,
    method: Any,
    metric: str,
    most: int,
    *,
    folds: int = FOLDS,
    seed: int = 0,
    store: Store | None = None,
    progress: Progress | None = None,
) -> PermutationTest:
    """Evaluate the `method` on the real labels and on up to `most` shuffles, by the `metric`."""
    methods = {"method": method}
    options: Any = {"folds": folds, "seed": seed, "checkpoint": store}
    real = evaluate(data, methods, **options)["method"]
    values: list[float] = []
    accuracies: list[float] = []
    while True:
        test = PermutationTest(metric, len(real.folds), real.value(metric), tuple(values))
        if count := shuffles_needed(test.as_good, most):
            break
        # Enough to keep every worker busy. Where the test ends does not depend on it.
        batch = range(len(values) + 1, min(len(values) + worker_count(None), most) + 1)
        runs = [run["method"] for run in evaluate_shuffled(data, methods, batch, **options)]
        values += [run.value(metric) for run in runs]
        accuracies += [run.accuracy for run in runs if "accuracy" in run.scoring.metrics]
        if progress:
            progress(len(values), most)
    if progress:
        progress(most, most)
    return replace(test, shuffled=test.shuffled[:count], accuracies=tuple(accuracies[:count]))
