"""Every method as a scikit-learn estimator, which is all that `evaluate` knows of it."""

from deap_depnet.estimators.baselines import BASELINES, Scaled
from deap_depnet.estimators.choices import Choices, Outcome
from deap_depnet.estimators.evolved import EvolvedMLPClassifier, EvolvedMLPRegressor
from deap_depnet.estimators.pipeline import Pipeline
from deap_depnet.estimators.selector import GeneticFeatureSelector
from deap_depnet.estimators.sets import SetSearch
from deap_depnet.estimators.stages import (
    CompactSearch,
    FeatureSearch,
    Pruning,
    RandomMask,
    StructureSearch,
)
from deap_depnet.estimators.toolbox import ToolboxClassifier, ToolboxRegressor

__all__ = [
    "BASELINES",
    "Choices",
    "CompactSearch",
    "EvolvedMLPClassifier",
    "EvolvedMLPRegressor",
    "FeatureSearch",
    "GeneticFeatureSelector",
    "Outcome",
    "Pipeline",
    "Pruning",
    "RandomMask",
    "Scaled",
    "SetSearch",
    "StructureSearch",
    "ToolboxClassifier",
    "ToolboxRegressor",
]
