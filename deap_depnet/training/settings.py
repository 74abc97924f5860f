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
    """How a network is trained: full-batch Adam on the cross-entropy, or on a squared error.

    The defaults are those of Guo's fitness.

    Attributes:
        epochs: The most passes over the rows. Each makes one update.
        learning_rate: Adam's step size.
        weight_decay: Coupled, as in `torch.optim.Adam`.
        dropout: The share of every hidden layer's outputs that is dropped in training.
        balance_classes: Give each class the same total weight in the training loss.
        stopping: "never"; "validation_loss" (Guo), which watches the held-out loss and keeps the
            best weights; or "training_accuracy" (Zhang).
        patience: "validation_loss" stops after so many epochs with no improvement.
        check_every: "training_accuracy" looks once in so many epochs.
        min_gain: It stops if the accuracy has gained no more than this since the last look.
        seed: Fixes the initial weights and the dropout. A toolbox or a pipeline puts in its own.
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
