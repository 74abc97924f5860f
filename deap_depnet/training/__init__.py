"""Train many small networks on many folds, with either of two engines."""

from deap_depnet.training.devices import require_device
from deap_depnet.training.engines import ENGINES, EngineName, make_engine
from deap_depnet.training.jobs import Engine, Job, Trained
from deap_depnet.training.scoring import brier_scores, fold_accuracies, fold_losses
from deap_depnet.training.settings import STOPPING_RULES, Training
from deap_depnet.training.splits import Split, make_splits
from deap_depnet.training.trainer import Trainer

__all__ = ["Training"]
