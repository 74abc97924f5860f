import json

import numpy as np
import pandas as pd
import pytest
import torch

from deap_depnet import InputError, MaskedMLP, load_model, save_model
from deap_depnet.data import SCALINGS, Scaler
from deap_depnet.networks import Architecture


def test_forward_by_hand():
    # Weights 2 × 2, then 2 × 1, then three biases. The weight 2 is masked.
    parameters = np.array([1, 2, 3, -4, 5, 6, 0.5, 0.5, 1])
    model = MaskedMLP(Architecture(2, (2,), 1, "relu"), [1, 0, 1, 1, 1, 1], parameters)
    assert model(torch.tensor([[1.0, -1], [1, 1]])).tolist() == [[28], [23.5]]


def test_initial_weights_follow_nn_linear_and_leave_the_global_generator_alone():
    before = torch.get_rng_state()
    model = MaskedMLP(Architecture(400, (100,), 50))
    assert torch.equal(before, torch.get_rng_state())
    for ours, theirs in zip(
        model.layers, [torch.nn.Linear(400, 100), torch.nn.Linear(100, 50)], strict=True
    ):
        assert ours.weight.std().item() == pytest.approx(theirs.weight.std().item(), rel=0.05)
        assert ours.weight.max().item() == pytest.approx(theirs.weight.max().item(), rel=0.01)


def test_masked_weights_stay_zero_in_a_users_own_training(rng):
    model = MaskedMLP(Architecture(5, (4,), 2), rng.random(28) < 0.5)
    optimiser = torch.optim.Adam(model.parameters(), 0.1, weight_decay=0.1)
    for _ in range(3):
        model(torch.ones(3, 5)).square().sum().backward()
        optimiser.step()
    assert all(torch.equal(layer.weight != 0, layer.mask) for layer in model.layers)


def fitted(small, rng, scaling="robust"):
    architecture = Architecture(10, (6, 4), 3, cross_layer=True)
    return MaskedMLP(
        architecture,
        rng.random(architecture.connections) < 0.5,
        dropout=0.5,
        scaler=Scaler.fit(small.X, small.groups, scaling),
        feature_names=small.feature_names,
        classes=["low", "mid", "high"],
    )


@pytest.mark.parametrize("scaling", SCALINGS)
def test_a_saved_model_predicts_the_same_from_unscaled_rows(small, rng, tmp_path, scaling):
    model = fitted(small, rng, scaling)
    save_model(model, tmp_path)
    loaded = load_model(tmp_path)
    X = small.X * rng.choice([1, np.nan, 8, 1000], small.X.shape, p=[0.7, 0.1, 0.1, 0.1])
    bare = MaskedMLP(model.architecture, model.flat_mask(), model.flat_parameters())
    expected = bare.predict_proba(model.scaler.transform(X, small.groups))
    reordered = pd.DataFrame(X, columns=small.feature_names).iloc[:, ::-1]
    np.testing.assert_array_equal(loaded.predict_proba(reordered, small.groups), expected)
    assert loaded.classes.tolist() == ["low", "mid", "high"]


def test_a_loaded_model_passes_torch_export(small, rng, tmp_path):
    save_model(fitted(small, rng), tmp_path)
    model, x = load_model(tmp_path), torch.tensor(small.X, dtype=torch.float32)
    program = torch.export.export(model, (x[:4],), dynamic_shapes=({0: torch.export.Dim("rows")},))
    torch.testing.assert_close(program.module()(x), model(x))


def test_damaged_and_newer_models_are_refused(small, rng, tmp_path):
    save_model(fitted(small, rng), tmp_path)
    weights, description = tmp_path / "model.safetensors", tmp_path / "model.json"
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)
    description.write_text(json.dumps(json.loads(description.read_text()) | {"version": 99}))
    with pytest.raises(InputError, match="version 99"):
        load_model(tmp_path)


def test_a_model_takes_nullable_columns(small, rng):
    model, X = fitted(small, rng), np.where(rng.random(small.X.shape) < 0.1, np.nan, small.X)
    nullable = pd.DataFrame(X, columns=small.feature_names).astype("Float64")
    np.testing.assert_array_equal(model.predict_proba(nullable), model.predict_proba(X))
