"""The nested and published protocols, and the statistics of their results."""

from deap_depnet.estimators import (
    BASELINES,
    CompactSearch,
    FeatureSearch,
    Pipeline,
    Pruning,
    RandomMask,
    StructureSearch,
)
from deap_depnet.evaluation.intervals import Estimate, participant_interval
from deap_depnet.evaluation.protocols import evaluate, evaluate_shuffled
from deap_depnet.evaluation.results import Evaluation, FoldResult
from deap_depnet.evaluation.scores import Scores, compare
from deap_depnet.evaluation.verdict import judge

__all__ = [
    "BASELINES",
    "CompactSearch",
    "Estimate",
    "Evaluation",
    "FeatureSearch",
    "FoldResult",
    "Pipeline",
    "Pruning",
    "RandomMask",
    "Scores",
    "StructureSearch",
    "compare",
    "evaluate",
    "evaluate_shuffled",
    "judge",
    "participant_interval",
]
