"""Fitness functions: picklable, and pure functions of a chromosome."""

from deap_depnet.fitness.base import WORST, CallableFitness, FitnessFunction
from deap_depnet.fitness.discriminant import DiscriminantFitness
from deap_depnet.fitness.lda import LdaFitness, MultivariateLdaFitness, scatter_matrices
from deap_depnet.fitness.network import NetworkFitness, connection_job, feature_job

__all__ = ["DiscriminantFitness", "FitnessFunction", "LdaFitness", "MultivariateLdaFitness"]
