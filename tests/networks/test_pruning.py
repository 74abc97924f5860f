import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deap_depnet import InputError, MaskedMLP
from deap_depnet.data import Scaler
from deap_depnet.networks import ACTIVATIONS, Architecture
from deap_depnet.networks.editing import shrink
from deap_depnet.networks.pruning import activation_vectors, angles, prune

X = np.random.default_rng(0).normal(size=(200, 30))


def with_twin(activation, layer, factor, cross_layer=False):
    """Unit 3 of the layer has `factor` times the incoming weights of unit 1."""
    architecture = Architecture(30, (12, 5), 3, activation, cross_layer)
    parameters = np.random.default_rng(1).normal(size=architecture.parameters)
    for incoming in (architecture.matrices(parameters), architecture.biases(parameters)):
        incoming[layer][..., 3] = factor * incoming[layer][..., 1]
    return MaskedMLP(architecture, parameters=parameters)


def logits(model, rows=X):
    return model.evaluate_layers(rows)[-1]


def test_the_published_angles(real_data):
    outputs = pd.read_csv(real_data / "distinctiveness-activations.csv").to_numpy()
    published = pd.read_csv(real_data / "distinctiveness-angles.csv")
    found = angles(activation_vectors(outputs, "sigmoid"))
    ours = found[published["first"] - 1, published["second"] - 1]
    assert len(ours) == 15
    np.testing.assert_allclose(ours, published["degrees"], atol=1.3)


@pytest.mark.parametrize("cross_layer", [False, True])
@pytest.mark.parametrize("layer", [0, 1])
@pytest.mark.parametrize(
    ("activation", "factor", "reason"),
    [
        ("sigmoid", 1, "similar"),
        ("sigmoid", -1, "opposite"),
        ("tanh", 1, "similar"),
        ("tanh", -1, "opposite"),
        ("relu", 2.5, "similar"),
        ("sigmoid", 0, "constant"),
    ],
)
def test_exact_merges_leave_the_outputs_unchanged(activation, factor, reason, layer, cross_layer):
    model = with_twin(activation, layer, factor, cross_layer)
    smaller, record = prune(model, X, similar=1, opposite=179)
    assert [merge[:3] for merge in record] == [(layer, reason, (3,))]
    assert sum(smaller.architecture.hidden) == 16
    np.testing.assert_allclose(logits(smaller, 2 * X), logits(model, 2 * X), atol=2e-4)


def test_by_weights_with_the_papers_rule():
    architecture = Architecture(30, (5,), 2)
    parameters = architecture.initial_parameters(0).copy()
    architecture.matrices(parameters)[1][:] = [[1, 0], [0, 1], [2, 0.1], [0, -3], [-1, 1]]
    smaller, record = prune(
        MaskedMLP(architecture, None, parameters), by="weights", remove_both=True
    )
    assert [merge[1:4] for merge in record] == [("opposite", (1, 3), None), ("similar", (2,), 0)]
    np.testing.assert_allclose(smaller.layers[1].weight.detach().T, [[3, 0.1], [-1, 1]])


def test_activations_need_rows():
    with pytest.raises(InputError, match="training rows"):
        prune(with_twin("relu", 0, 1))


@given(
    st.lists(st.integers(1, 8), max_size=3),
    st.sampled_from(ACTIVATIONS),
    st.booleans(),
    st.sampled_from([0, 0.05, 0.2, 0.5]),
)
def test_shrinking_keeps_the_function_and_leaves_nothing_idle(hidden, activation, cross, density):
    architecture = Architecture(30, hidden, 3, activation, cross)
    mask = np.random.default_rng(len(hidden)).random(architecture.connections) < density
    model = MaskedMLP(architecture, mask, scaler=Scaler.fit(X * np.arange(1, 31), None))
    smaller = shrink(model)
    frame = pd.DataFrame(X, columns=model.feature_names)
    np.testing.assert_allclose(logits(smaller, frame), logits(model, frame), atol=1e-5)
    links = smaller.architecture.links(smaller.flat_mask())
    for layer in range(len(smaller.architecture.hidden) + 1):
        outgoing = np.hstack([link for pair, link in links.items() if pair[0] == layer])
        assert outgoing.any(axis=1).all() or smaller.connections == 0
        assert layer == 0 or smaller.masks[layer - 1].any(axis=0).all()
