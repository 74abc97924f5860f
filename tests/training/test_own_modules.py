"""Users' own modules: against the plain loop, and as finished models."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations

from deap_depnet import Dataset, InputError, save_model
from deap_depnet.runtime.threads import map_in_threads
from deap_depnet.training import Job, Trainer, Training
from tests.training.reference import plain_loop

QUICK = Training(epochs=8, learning_rate=0.02, seed=3)


def normalised(inputs, outputs):
    # No bias before BatchNorm: its gradient is rounding alone, which Adam would magnify.
    first = nn.Linear(inputs, 8, bias=False), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(0.3)
    return nn.Sequential(*first, nn.Linear(8, 6), nn.LayerNorm(6), nn.Linear(6, outputs))


def convolutional(inputs, outputs):
    layers = nn.Unflatten(1, (1, inputs)), nn.Conv1d(1, 3, 3), nn.Tanh(), nn.Flatten()
    return nn.Sequential(nn.Dropout(0.1, inplace=True), *layers, nn.LazyLinear(outputs))


class Tied(nn.Module):
    """With a tied weight, a frozen layer, and a layer that is never used."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.second = nn.Linear(inputs, inputs), nn.Linear(inputs, inputs)
        self.second.weight = self.first.weight
        self.last, self.unused = nn.Linear(inputs, outputs).requires_grad_(False), nn.Linear(2, 2)

    def forward(self, x):
        return self.last(self.second(self.first(x).tanh()) + x)


def masked_job(trainer, build, training=QUICK):
    network = trainer.network(training, (), module=build)
    return Job(network, training, np.random.default_rng(0).random(network.connections) < 0.6)


def measured(data):
    return Dataset(data.X, 500 + 40 * data.X[:, 0], data.groups, task="regression")


def train_plainly(job, split):
    network = job.architecture
    torch.manual_seed(job.training.seed)
    module = network.build(network.inputs, network.outputs)
    module.eval()(torch.tensor(split.train_x))  # for lazy layers
    for name, mask in network.masks(job.mask).items():
        weight, mask = module.get_parameter(name), torch.tensor(mask)
        weight.data *= mask
        if weight.requires_grad:
            weight.register_hook(mask.mul)

    def forward(module, x, epoch=None):
        return module.train(epoch is not None)(torch.tensor(x))

    kept, epoch, curves = plain_loop(module, forward, job.training, split)
    return forward(kept, split.held_x).detach().numpy(), epoch, curves


@pytest.mark.parametrize(
    ("build", "relabel", "settings"),
    [
        (normalised, None, {"stopping": "validation_loss", "patience": 2, "epochs": 40}),
        (normalised, measured, {"weight_decay": 0.1}),
        (convolutional, None, {"stopping": "training_accuracy", "check_every": 2, "epochs": 40}),
        (Tied, None, {"balance_classes": True}),
    ],
)
def test_training_matches_a_plain_loop(small, build, relabel, settings):
    data = small.take(np.arange(2, 45))  # folds and classes of unequal sizes
    trainer = Trainer(relabel(data) if relabel else data, folds=2)
    job, engine = masked_job(trainer, build, replace(QUICK, **settings)), trainer.across_folds
    (trained,) = engine.train([job], parameters=True, curves=True)
    logits, epochs, curves = zip(*(train_plainly(job, one) for one in engine.splits), strict=True)
    np.testing.assert_allclose(trained.logits, np.concatenate(logits), atol=1e-4)
    assert trained.epochs.tolist() == list(epochs)
    assert max(epochs) < 40
    for ours, plain in zip(trained.curves, curves, strict=True):
        np.testing.assert_allclose(ours[: len(plain)], plain, atol=1e-4)
    assert not trained.parameters[:, : len(job.mask)][:, ~job.mask].any()


def test_the_seed_alone_decides_and_pytorch_is_left_as_it_was(small):
    trainer = Trainer(small, folds=2)
    state = torch.get_rng_state()
    jobs = [masked_job(trainer, normalised, replace(QUICK, seed=seed)) for seed in range(4)]

    def train(job):
        return trainer.across_folds.train([job])[0].logits.tobytes()

    alone = list(map(train, jobs))
    assert len(set(alone)) == len(jobs)
    assert torch.get_rng_state().equal(state)
    torch.rand(3)
    assert list(map_in_threads(train, pickle.loads(pickle.dumps(jobs)), 2)) == alone


@pytest.mark.parametrize("build", [normalised, convolutional, Tied])
def test_the_model_is_the_users_module_with_its_masks(small, build):
    trainer = Trainer(small)
    job = masked_job(trainer, build)
    model, _ = trainer.fit(job)
    assert type(model) is type(build(10, 3))
    assert model.connections == job.mask.sum()

    (split,) = trainer.on_all_rows.splits
    logits, _, _ = train_plainly(job, replace(split, held_x=split.train_x, held_y=split.train_y))
    expected = torch.tensor(logits).softmax(1).numpy()
    frame = pd.DataFrame(small.X, columns=small.feature_names).iloc[:, ::-1]
    for same in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(same.predict_proba(frame), expected, atol=1e-4)
    assert (model.predict(small.X) == model.classes[expected.argmax(1)]).all()

    optimiser = torch.optim.SGD(model.train().parameters(), 0.1)
    for _ in range(2):
        model(torch.tensor(small.X, dtype=torch.float32)).square().mean().backward()
        optimiser.step()
    for name, mask in job.architecture.masks(job.mask).items():
        weight = model.get_submodule(name.removesuffix(".weight")).weight
        np.testing.assert_array_equal(weight != 0, mask)


@pytest.mark.parametrize("scaling", ["zscore", "participant"])
def test_a_feature_that_is_left_out_changes_nothing(small, scaling):
    features = np.arange(10) % 3 == 0
    changed = Dataset(np.where(features, small.X, small.X[::-1]), small.y, small.groups)
    found = []
    for data in (small, changed):
        trainer = Trainer(data, scaling=scaling)
        job = Job(trainer.network(QUICK, (), module=convolutional), QUICK, features=features)
        found.append(trainer.fit(job)[0].predict_proba(data.X, data.groups))
    np.testing.assert_array_equal(*found)
    assert found[0].std(axis=0).min() > 0.01


def test_a_measurement_comes_back_in_its_units(small):
    trainer, training = Trainer(data := measured(small)), replace(QUICK, epochs=150)
    model, _ = trainer.fit(Job(trainer.network(training, (), module=nn.Linear), training))
    np.testing.assert_allclose(model.predict(data.X), data.y, atol=0.2 * data.y.std())
    np.testing.assert_allclose(model(torch.tensor(data.X))[:, 0].detach(), model.predict(data.X))
    with pytest.raises(InputError, match="predict_proba needs a label of classes"):
        model.predict_proba(data.X)


def from_numpy(inputs, outputs):
    layer = nn.Linear(inputs, outputs)
    layer.bias.data += np.random.default_rng().random()
    return layer


def with_predict(inputs, outputs):
    layer = nn.Linear(inputs, outputs)
    layer.predict = print
    return layer


SHARED = nn.Linear(10, 3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (SHARED, "must be a function"),
        (lambda i, o: SHARED, "new layers at each call"),
        (lambda: None, r"module\(10, 3\) failed"),
        (lambda i, o: [nn.Linear(i, o)], "not a list"),
        (lambda i, o: nn.Linear(i + 1, o), "rows of 10 features"),
        (lambda i, o: nn.Linear(i, o).double(), "float32"),
        (lambda i, o: nn.Linear(i, 1), r"shape \(7, 3\), not \(7, 1\)"),
        (lambda i, o: nn.GRU(i, o), "not tuple"),
        (lambda i, o: nn.Sequential(nn.Linear(i, o), nn.Softmax(1)), "remove its softmax"),
        (lambda i, o: nn.Linear(i, o).requires_grad_(False), "no weights to train"),
        (lambda i, o: nn.GRUCell(i, o), "no linear or convolutional layer"),
        (lambda i, o: parametrizations.weight_norm(nn.Linear(i, o)), "'weight' cannot be masked"),
        (from_numpy, "other initial weights"),
        (with_predict, "attribute 'predict'"),
    ],
)
def test_modules_that_cannot_be_used(small, build, message):
    with pytest.raises(InputError, match=message):
        _ = Trainer(small).network(QUICK, (), module=build).mask_shapes


def test_settings_of_the_built_in_network_are_refused(small, tmp_path):
    trainer = Trainer(small)
    with pytest.raises(InputError, match=r"put nn\.Dropout in your module"):
        trainer.network(Training(dropout=0.1), (), module=nn.Linear)
    with pytest.raises(InputError, match="activations"):
        trainer.network(QUICK, (), "relu", nn.Linear)
    with pytest.raises(InputError, match="numba engine cannot"):
        Trainer(small, engine="numba").network(QUICK, (), module=nn.Linear)
    job = masked_job(trainer, nn.Linear)
    with pytest.raises(InputError, match="thin_to"):
        trainer.fit(replace(job, thin_to=5))
    with pytest.raises(InputError, match=r"use torch\.save"):
        save_model(trainer.fit(job)[0], tmp_path)
