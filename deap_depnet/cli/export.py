"""`depnet export`."""

from pathlib import Path

from deap_depnet.cli.console import say
from deap_depnet.errors import InputError, listing
from deap_depnet.networks.export import export_onnx
from deap_depnet.networks.storage import load_model


def export_model(folder: Path, out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} already exists; choose another name")
    model = load_model(folder)
    export_onnx(model, out)
    say(f"Wrote {out}. It takes float64 rows of {listing(model.feature_names)}.")
    if model.synthetic:
        say("This model was trained on synthetic data.")
