"""Make a user's trained module a model: it takes unscaled rows, and can predict."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from deap_depnet.data import Dataset, Scaler
from deap_depnet.networks.predicting import InputScaling, Predicting, evaluating

_SHARED = ("predict", "predict_proba", "estimate", "doubts", "feature_names", "label")
MODEL_ATTRIBUTES = (*_SHARED, "classes", "connections")


class _Adapter(Predicting):
    """Works through hooks, so that the module keeps its class, its layers and its state's keys."""

    def __init__(
        self, module: nn.Module, data: Dataset, scaler: Scaler, features: np.ndarray
    ) -> None:
        self.module = module
        self.feature_names = list(data.feature_names)
        self.scaling: InputScaling = InputScaling(scaler)
        self.features = torch.tensor(features)
        # The hook has already scaled a measurement back when `outputs` returns it.
        self.label = data.label
        self.learned = data.label.fitted(data.y)

    def outputs(self, X: Any, groups: Any = None) -> np.ndarray:
        x = torch.from_numpy(self.rows(X, groups)).to(next(self.module.parameters()).device)
        if len(x) == 0:
            return np.zeros((0, self.label.outputs))
        with evaluating(self.module):
            return self.module(x, groups).cpu().numpy()

    def before(
        self, module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Tensor], dict[str, Any]]:
        weight = next(module.parameters())
        x = self.scaling.to(weight.device)(*args, **kwargs)
        return (x.where(self.features.to(weight.device), 0).to(weight.dtype),), {}

    def after(self, module: nn.Module, args: tuple[Any, ...], outputs: Tensor) -> Tensor:
        return self.learned.unscale(outputs)


def own_model(
    module: nn.Module, data: Dataset, scaler: Scaler, features: np.ndarray, connections: int
) -> nn.Module:
    """Give `module`, trained on `data`, the `MODEL_ATTRIBUTES`. It sees only the `features`."""
    adapter = _Adapter(module, data, scaler, features)
    module.register_forward_pre_hook(adapter.before, prepend=True, with_kwargs=True)
    module.register_forward_hook(adapter.after)
    vars(module).update(
        {name: getattr(adapter, name) for name in _SHARED},
        classes=data.label.names,
        connections=connections,
    )
    return module.eval()
