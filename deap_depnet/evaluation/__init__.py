"""The nested and published protocols, the pipelines that they judge, and the statistics."""

from deap_depnet.evaluation.baselines import BASELINES, EstimatorMethod
from deap_depnet.evaluation.intervals import Estimate, participant_interval
from deap_depnet.evaluation.pipeline import Pipeline
from deap_depnet.evaluation.protocols import PROTOCOLS, evaluate, evaluate_shuffled
from deap_depnet.evaluation.results import Evaluation, compare
from deap_depnet.evaluation.stages import (
    CompactSearch,
    FeatureSearch,
    Pruning,
    RandomMask,
    StructureSearch,
)

__all__ = [
    "BASELINES",
    "PROTOCOLS",
    "CompactSearch",
    "Estimate",
    "EstimatorMethod",
    "Evaluation",
    "FeatureSearch",
    "Pipeline",
    "Pruning",
    "RandomMask",
    "StructureSearch",
    "compare",
    "evaluate",
    "evaluate_shuffled",
    "participant_interval",
]
