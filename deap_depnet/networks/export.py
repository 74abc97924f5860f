"""A model as one ONNX file, which takes unscaled rows."""

import copy
import json
import os
from pathlib import Path

import torch
from torch import Tensor, nn

from deap_depnet.errors import InputError
from deap_depnet.files import write_atomically
from deap_depnet.networks.mlp import MaskedMLP

__all__ = ["export_onnx"]


class _Estimating(nn.Module):
    def __init__(self, model: MaskedMLP) -> None:
        super().__init__()
        self.model = copy.deepcopy(model).cpu()

    def forward(self, features: Tensor) -> Tensor:
        outputs = self.model(features)
        return outputs if self.model.label.task == "regression" else outputs.softmax(dim=1)


def export_onnx(model: MaskedMLP, path: str | os.PathLike[str]) -> None:
    """Write `model` to the file `path`, with its imputation, fences, encodings and scaling.

    The input "features" is float64 rows in the order of `feature_names`, with NaN for a gap and
    a code for a category. The output is "probabilities", or "value" for a measurement. The file's
    metadata has `feature_names`, `categories`, `task`, any `classes` and `synthetic`, as JSON.
    """
    if not isinstance(model, MaskedMLP):
        raise InputError("only a MaskedMLP can be exported; for your own module use torch.onnx")
    if model.needs_groups:
        raise InputError(
            "an ONNX file judges each row alone, but this model needs z-scores within each "
            "participant; use depnet predict, or train without --relative and participant scaling"
        )
    try:
        import onnxscript  # noqa: F401
    except ImportError:
        raise InputError(
            "exporting needs an extra; in the project's folder: pip install '.[onnx]'"
        ) from None

    program = torch.onnx.export(
        _Estimating(model).eval(),
        (torch.zeros(2, len(model.feature_names), dtype=torch.float64),),
        input_names=["features"],
        output_names=["value" if model.label.task == "regression" else "probabilities"],
        dynamic_shapes=({0: torch.export.Dim("rows")},),
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    facts = {
        "feature_names": model.feature_names,
        "categories": model.categories,
        **model.label.description(),
        "synthetic": model.synthetic,
    }
    program.model.metadata_props.update({name: json.dumps(fact) for name, fact in facts.items()})
    # The exporter notes each step's source line, with this machine's paths.
    for node in program.model.graph:
        node.metadata_props.clear()
    write_atomically(Path(path), program.model_proto.SerializeToString())
