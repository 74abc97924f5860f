"""`depnet export`."""

import logging
import warnings
from pathlib import Path

from deap_depnet.cli.console import say
from deap_depnet.errors import InputError, listing
from deap_depnet.networks.export import export_onnx
from deap_depnet.networks.storage import load_model


def export_model(folder: Path, out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} already exists; choose another name")
    model = load_model(folder)
    # PyTorch's exporter remarks on its own internals, and on vision operators that we never use.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        export_onnx(model, out)
    say(f"Wrote {out}. It takes float64 rows of {listing(model.feature_names)}.")
    if model.synthetic:
        say("This model was trained on synthetic data.")
