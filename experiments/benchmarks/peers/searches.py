"""The same feature searches as ours, with stock DEAP and with sklearn-genetic-opt."""

import random
import warnings

import numpy as np
from deap import algorithms, base, tools

from deap_depnet.data import Dataset, group_folds
from deap_depnet.fitness import LdaFitness


class _Maximised(base.Fitness):
    weights = (1.0,)


class _Bits(list[int]):
    def __init__(self, bits: list[int]) -> None:
        super().__init__(bits)
        self.fitness = _Maximised()


def _clone(individual: _Bits) -> _Bits:
    """Many times faster than DEAP's default, a deep copy."""
    clone = _Bits(individual)
    clone.fitness.wvalues = individual.fitness.wvalues
    return clone


def stock_deap_lda(data: Dataset, population: int, generations: int, fast_clone: bool) -> float:
    """Guo's Table 1 with DEAP's own operators. Returns the best fitness of the last generation."""
    fitness, length = LdaFitness(data), data.X.shape[1]
    scatter = np.stack([fitness.between, fitness.within])

    def evaluate(individual: _Bits) -> tuple[float]:
        between, within = scatter @ np.frombuffer(bytes(individual), np.uint8)
        return (float(between / max(within, 1e-12)),)

    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selRoulette)
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.5 / length)
    if fast_clone:
        toolbox.register("clone", _clone)
    start = [_Bits([1] * length) for _ in range(population)]
    final, _ = algorithms.eaSimple(start, toolbox, 0.8, 1, generations, verbose=False)
    return max(individual.fitness.values[0] for individual in final)


def genetic_opt_mlp(data: Dataset, population: int, epochs: int) -> tuple[int, float]:
    """One generation scored by a 50-unit network. Returns the subsets scored, and their mean."""
    from sklearn.neural_network import MLPClassifier
    from sklearn.preprocessing import scale
    from sklearn_genetic import GAFeatureSelectionCV

    random.seed(0)
    folds, scores = group_folds(data), []

    def scorer(network: MLPClassifier, X: np.ndarray, y: np.ndarray) -> float:
        scores.append(np.mean(network.predict(X) == y))
        return scores[-1]

    network = MLPClassifier(
        (50,), "logistic", learning_rate_init=0.01, max_iter=epochs, n_iter_no_change=epochs
    )
    search = GAFeatureSelectionCV(
        network,
        cv=folds,
        scoring=scorer,
        population_size=population,
        generations=1,
        refit=False,
        verbose=False,
    )
    with warnings.catch_warnings(action="ignore"):
        search.fit(scale(data.X).astype(np.float32), data.codes)
    return len(scores) // len(folds), float(np.mean(scores))
