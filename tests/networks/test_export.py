import json

import numpy as np
import onnxruntime
import pytest

from deap_depnet import Dataset, InputError, MaskedMLP, save_model
from deap_depnet.data import Scaler
from deap_depnet.networks import Architecture
from deap_depnet.networks.export import export_onnx
from tests.cli.test_commands import call


def untrained(data, scaling, rng):
    architecture = Architecture(
        data.X.shape[1], (6, 4), data.label.outputs, ("relu", "tanh"), cross_layer=True
    )
    return MaskedMLP(
        architecture,
        rng.random(architecture.connections) < 0.7,
        dropout=0.5,
        scaler=Scaler.of(data, scaling),
        feature_names=data.feature_names,
        label=data.label.fitted(data.y),
    )


@pytest.mark.parametrize(("task", "scaling"), [("classes", "robust"), ("regression", "minmax")])
def test_onnxruntime_agrees_on_gaps_wild_cells_and_categories(small, rng, tmp_path, task, scaling):
    X = np.column_stack([small.X + np.eye(10)[0] * 1e9, np.arange(45) % 3])
    levels = {"x10": ["a", "b", "c", "never seen"]}
    data = Dataset(X, 10 * small.y, small.groups, task=task, categories=levels, check=False)
    model = untrained(data, scaling, rng)
    save_model(model, tmp_path / "run" / "model")
    call("export", tmp_path / "run", "--out", tmp_path / "model.onnx")

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx", options)
    new = X + rng.choice([0, np.nan, -9, 500], X.shape, p=[0.7, 0.1, 0.1, 0.1])
    new[:2, 10] = 3, -1
    for rows in (new, new[:1]):
        (found,) = session.run(None, {"features": rows})
        np.testing.assert_allclose(found, model.estimate(rows), rtol=1e-4, atol=1e-5)
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert (facts["feature_names"], facts["categories"]) == (data.feature_names, levels)
    assert b"mlp.py" not in (tmp_path / "model.onnx").read_bytes()
    with pytest.raises(InputError, match="already exists"):
        call("export", tmp_path / "run", "--out", tmp_path / "model.onnx")


def test_a_model_that_needs_participants_is_refused(small, rng, tmp_path):
    for data, scaling in (small, "participant"), (small.with_relative(), "robust"):
        with pytest.raises(InputError, match="judges each row alone"):
            export_onnx(untrained(data, scaling, rng), tmp_path / "model.onnx")
