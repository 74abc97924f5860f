"""A model as `model.safetensors` and `model.json` in one folder. Opening it runs no code."""

import hashlib
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from deap_depnet.data import Scaler
from deap_depnet.data.fences import no_fences, normal_fences
from deap_depnet.data.labels import described_label
from deap_depnet.errors import InputError
from deap_depnet.files import read_any_json, write_atomically, write_json
from deap_depnet.networks.architecture import Architecture
from deap_depnet.networks.mlp import MaskedMLP

VERSION = 2


def save_model(model: MaskedMLP, folder: str | os.PathLike[str]) -> None:
    """Write the `model` to `folder`, as `model.safetensors` and `model.json`, with no code."""
    if not isinstance(model, MaskedMLP):
        raise InputError(
            "save_model stores no code, so it cannot store your own module; use torch.save"
        )
    tensors = safetensors.torch.save(
        {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    )
    write_atomically(Path(folder, "model.safetensors"), tensors)
    description = {
        "architecture": asdict(model.architecture),
        "dropout": model.dropout.p,
        "scaling": model.scaling and model.scaling.method,
        "encodings": model.scaling.encodings if model.scaling else (),
        "sources": model.scaling.sources if model.scaling else (),
        "feature_names": model.feature_names,
        **model.label.description(),
        "synthetic": model.synthetic,
        "sha256": hashlib.sha256(tensors).hexdigest(),
    }
    write_json(Path(folder, "model.json"), "model", VERSION, description)


def load_model(folder: str | os.PathLike[str]) -> MaskedMLP:
    """The model in `folder`, or in the run whose folder that is, in evaluation mode."""
    if not Path(folder, "model.json").exists() and Path(folder, "model").is_dir():
        folder = Path(folder, "model")
    description, version = read_any_json(Path(folder, "model.json"), "model", VERSION)
    path = Path(folder, "model.safetensors")
    try:
        tensors = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if hashlib.sha256(tensors).hexdigest() != description.get("sha256"):
        raise InputError(f"{path} is damaged, or belongs to another model.json")
    try:
        architecture = Architecture(**description["architecture"])
        method = description["scaling"]
        model = MaskedMLP(
            architecture,
            dropout=description["dropout"],
            scaler=method and _blank_scaler(description, architecture.inputs),
            feature_names=description["feature_names"],
            # Version 1 knew only classes.
            label=described_label({"task": "classes"} | description),
            synthetic=description["synthetic"],
        )
        state = safetensors.torch.load(tensors)
        if version == 1 and method:
            state["scaling.fences"] = _fences_of_version_1(state, method)
        model.load_state_dict(state)
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError):
        raise InputError(f"{path.with_suffix('.json')} does not describe {path.name}") from None
    return model.eval()


def _blank_scaler(description: dict[str, Any], features: int) -> Scaler:
    """All of the scaler but its arrays, which the tensors then fill."""
    encodings, sources = (tuple(description.get(name, ())) for name in ("encodings", "sources"))
    if {len(encodings), len(sources)} - {0, features}:
        raise TypeError("an entry for each feature is needed")
    blank, method = np.zeros(features), description["scaling"]
    return Scaler(method, blank, blank, blank, no_fences(features), encodings, sources)


def _fences_of_version_1(state: dict[str, torch.Tensor], method: str) -> torch.Tensor:
    """Version 1 had none. Z-scores never apply theirs, which serve only to flag wild rows."""
    mean, gain = state["scaling.offset"].numpy(), state["scaling.gain"].numpy()
    return torch.from_numpy(
        normal_fences(mean, gain) if method == "zscore" else no_fences(len(mean))
    )
