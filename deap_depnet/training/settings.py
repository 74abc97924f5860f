"""How a network is trained."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import Field

from deap_depnet.validation import Checked, Count, Share, Whole

Stopping = Literal["never", "validation_loss", "training_accuracy"]
# Larger values would overflow float32.
Rate = Annotated[float, Field(ge=0, le=1e30)]
Dropout = Annotated[float, Field(ge=0, le=0.99)]

STOPPING_RULES = get_args(Stopping)
ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8


@dataclass(frozen=True, kw_only=True)
class Training(Checked):
    """Full-batch Adam on the cross-entropy, or on a measurement's squared error.

    The defaults are those of Guo's fitness.

    `weight_decay` is coupled, as in `torch.optim.Adam`. `dropout` applies to every hidden layer.
    `balance_classes` gives each class the same total weight in the training loss. `seed` fixes
    the initial weights and the dropout.

    `stopping="validation_loss"` (Guo) stops once the held-out loss has failed to improve for
    `patience` epochs, and keeps the best weights. `stopping="training_accuracy"` (Zhang) looks
    every `check_every` epochs, and stops if the training accuracy has gained no more than
    `min_gain` since the last look.
    """

    epochs: Whole = 5
    learning_rate: Rate = 1e-3
    weight_decay: Rate = 1e-4
    dropout: Dropout = 0.0
    balance_classes: bool = False
    stopping: Stopping = "never"
    patience: Count = 10
    check_every: Count = 50
    min_gain: Share = 0.01
    seed: Whole = 0
