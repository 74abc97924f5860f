"""Files to a `Dataset`, group folds, scaling and the synthetic study."""

from deap_depnet.data.dataset import Dataset
from deap_depnet.data.folds import Fold, group_folds
from deap_depnet.data.labels import TASKS, Label, Task
from deap_depnet.data.leaks import LeakWarning
from deap_depnet.data.loading import load
from deap_depnet.data.own_folds import Folds, resolve_folds
from deap_depnet.data.scaling import DEFAULT_SCALING, SCALINGS, Scaler, Scaling
from deap_depnet.data.synthetic import synthetic_study

__all__ = ["Dataset", "Fold", "LeakWarning", "Scaler", "group_folds", "load", "synthetic_study"]
