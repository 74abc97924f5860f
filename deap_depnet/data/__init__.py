"""Files to a `Dataset`, group folds, scaling and the synthetic study."""

from deap_depnet.data.dataset import Dataset
from deap_depnet.data.folds import Fold, group_folds
from deap_depnet.data.loading import load
from deap_depnet.data.scaling import SCALINGS, Scaler
from deap_depnet.data.synthetic import synthetic_study

__all__ = ["SCALINGS", "Dataset", "Fold", "Scaler", "group_folds", "load", "synthetic_study"]
