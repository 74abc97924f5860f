"""What our searches must beat if evolution is to count: random draws at the same cost."""

import numpy as np
from sklearn.base import clone

from deap_depnet import Dataset, evolve, panel_toolbox
from deap_depnet.estimators import EvolvedMLPClassifier
from deap_depnet.search import random_search
from deap_depnet.search.panels import GENERATIONS, POPULATION

from peers.selectors import Selector


class RandomPanel(Selector):
    """The best of as many random panels as our search scores, by the same fitness."""

    def _choose(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
        data, size = Dataset(X, y, groups, check=False), min(self.n_features, X.shape[1])
        ours, control = (panel_toolbox(data, size, seed=self.random_state) for _ in range(2))
        cost = evolve(ours, POPULATION, GENERATIONS).evaluations
        return np.flatnonzero(random_search(control, cost).bits)


def drawn_at_once(ours: EvolvedMLPClassifier) -> EvolvedMLPClassifier:
    """The same first guesses and fusion, with a random network in place of every child."""
    networks = ours.population * (ours.generations + 1)
    return clone(ours).set_params(population=networks, generations=0)
