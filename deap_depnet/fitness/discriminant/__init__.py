"""Score a set of features by a linear discriminant on held-out participants."""

from deap_depnet.fitness.discriminant.fitness import DiscriminantFitness

__all__ = ["DiscriminantFitness"]
