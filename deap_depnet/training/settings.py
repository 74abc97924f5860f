"""How a network is trained."""

from dataclasses import dataclass

from deap_depnet.errors import require_between, require_choice, require_count

STOPPING_RULES = ("never", "validation_loss", "training_accuracy")
ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8


@dataclass(frozen=True, kw_only=True)
class Training:
    """Full-batch Adam on the cross-entropy. The defaults are those of Guo's fitness.

    `weight_decay` is coupled, as in `torch.optim.Adam`. `dropout` applies to every hidden layer.
    `balance_classes` gives each class the same total weight in the training loss. `seed` fixes
    the initial weights and the dropout.

    `stopping="validation_loss"` (Guo) stops once the held-out loss has failed to improve for
    `patience` epochs, and keeps the best weights. `stopping="training_accuracy"` (Zhang) looks
    every `check_every` epochs, and stops if the training accuracy has gained no more than
    `min_gain` since the last look.
    """

    epochs: int = 5
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    dropout: float = 0.0
    balance_classes: bool = False
    stopping: str = "never"
    patience: int = 10
    check_every: int = 50
    min_gain: float = 0.01
    seed: int = 0

    def __post_init__(self) -> None:
        require_count("epochs", self.epochs, minimum=0)
        require_between("learning_rate", self.learning_rate, 0, 1e30)
        require_between("weight_decay", self.weight_decay, 0, 1e30)
        require_between("dropout", self.dropout, 0, 0.99)
        require_choice("stopping", self.stopping, STOPPING_RULES)
        require_count("patience", self.patience)
        require_count("check_every", self.check_every)
        require_between("min_gain", self.min_gain, 0, 1)
        require_count("seed", self.seed, minimum=0)
