"""Both engines against a plain autograd loop."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from deap_depnet import InputError
from deap_depnet.data.labels import Measurement
from deap_depnet.networks import ACTIVATIONS, Architecture
from deap_depnet.runtime.threads import map_in_threads
from deap_depnet.training import (
    Job,
    Split,
    Training,
    engines,
    fold_losses,
    make_engine,
    torch_engine,
)
from deap_depnet.training.torch_engine import TorchEngine
from tests.training.reference import plain_loss, train_plainly

MEASURED = Measurement()
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.fixture(
    params=[("numba", "cpu"), ("torch", "cpu"), pytest.param(("torch", "cuda"), marks=needs_gpu)],
    ids="-".join,
)
def engine(request):
    return lambda splits: make_engine(splits, *request.param)


def random_splits(rng, inputs, classes, sizes):
    def rows(count):
        y = rng.integers(classes, size=count)
        x = rng.normal(size=(count, inputs)) + 0.5 * (np.arange(inputs) % classes == y[:, None])
        return x.astype(np.float32), y

    return [Split(*rows(train), *rows(held)) for train, held in sizes]


def random_case(seed, **training):
    rng = np.random.default_rng(seed)
    hidden = rng.integers(1, 70, size=rng.integers(4))
    architecture = Architecture(
        rng.integers(1, 90),
        hidden,
        rng.integers(2, 12),
        [str(name) for name in rng.choice(ACTIVATIONS, len(hidden))],
        cross_layer=seed % 3 == 0,
    )
    sizes = zip(rng.integers(1, 500, 3), rng.integers(1, [20, 40, 300]), strict=True)
    splits = random_splits(rng, architecture.inputs, architecture.outputs, sizes)
    mask = rng.random(architecture.connections) < rng.choice([0.05, 0.5, 1])
    return Job(architecture, Training(seed=seed, **training), mask), splits


def assert_conforms(engine, job, splits, tolerance=1e-5):
    (trained,) = engine(splits).train([job], parameters=True, curves=True)
    starts = np.broadcast_to(job.starting_parameters(), trained.parameters.shape)
    kept = np.broadcast_to(job.kept(), trained.parameters.shape)
    losses = fold_losses(trained.logits, splits)
    for k, split in enumerate(splits):
        logits, parameters, epoch, curves = train_plainly(job, split, starts[k], kept[k])
        expected = plain_loss(logits, split.held_y, split.held_weights)
        assert losses[k] == pytest.approx(expected.item(), abs=tolerance)
        assert trained.epochs[k] == epoch
        # Adam magnifies rounding in the few gradients that are almost zero.
        assert np.quantile(np.abs(trained.parameters[k] - parameters), 0.99) < 10 * tolerance
        assert not trained.parameters[k][~kept[k]].any()
        np.testing.assert_allclose(trained.curves[k, : len(curves)], curves, atol=tolerance)
        assert np.isnan(trained.curves[k, len(curves) :]).all()
    (unobserved,) = engine(splits).train([job])
    np.testing.assert_array_equal(unobserved.logits, trained.logits)
    return trained


@pytest.mark.parametrize("seed", range(24))
def test_random_shapes_masks_and_row_counts(engine, seed):
    assert_conforms(engine, *random_case(seed))


@pytest.mark.parametrize("density", [0.03, 0.5, 1])
def test_layers_wider_than_the_kernels_blocks(engine, density, rng):
    architecture = Architecture(259, (601, 131), 3, cross_layer=density == 0.5)
    mask = rng.random(architecture.connections) < density
    splits = random_splits(rng, 259, 3, [(210, 9), (17, 70)])
    assert_conforms(engine, Job(architecture, Training(), mask), splits)


@pytest.mark.parametrize("seed", range(30, 40))
def test_dropout_class_weights_and_strong_decay(engine, seed):
    options = {"dropout": 0.1 * (seed % 8 + 1), "balance_classes": seed % 2 == 0}
    assert_conforms(engine, *random_case(seed, learning_rate=0.01, weight_decay=0.05, **options))


@pytest.mark.parametrize(
    "rule",
    [
        {"stopping": "validation_loss", "patience": 4},
        {"stopping": "training_accuracy", "check_every": 7, "min_gain": 0.02},
    ],
)
def test_early_stopping(engine, rule, rng):
    splits = random_splits(rng, 9, 3, [(40, 17), (230, 11), (33, 30)])
    job = Job(Architecture(9, (12,), 3), Training(epochs=150, learning_rate=0.02, **rule))
    epochs = assert_conforms(engine, job, splits, tolerance=1e-4).epochs
    assert epochs.max() < 150
    assert len(set(epochs)) > 1


def measured_case(seed, **training):
    job, splits = random_case(seed, **training)
    old = job.architecture
    network = Architecture(old.inputs, old.hidden, 1, old.activations, old.cross_layer)
    splits = [
        Split(x, np.sin(x[:, 0]) + y / 9, held_x, np.sin(held_x[:, 0]) + held_y / 9, label=MEASURED)
        for x, y, held_x, held_y in ((s.train_x, s.train_y, s.held_x, s.held_y) for s in splits)
    ]
    return Job(network, job.training, job.mask[: network.connections]), splits


@pytest.mark.parametrize("seed", range(6))
def test_a_measurement(engine, seed):
    stopping = {"stopping": "validation_loss", "patience": 2, "epochs": 12} if seed % 2 else {}
    assert_conforms(engine, *measured_case(seed, learning_rate=0.01, dropout=seed / 20, **stopping))


@pytest.mark.parametrize("setting", [{"balance_classes": True}, {"stopping": "training_accuracy"}])
def test_settings_for_classes_are_refused_for_a_measurement(engine, setting):
    job, splits = measured_case(0, **setting)
    with pytest.raises(InputError, match="needs a label of classes"):
        engine(splits).train([job])


@pytest.mark.parametrize("case", [random_case, measured_case])
def test_soft_targets(engine, case, rng):
    job, splits = case(4, learning_rate=0.01)
    outputs = job.architecture.outputs
    for k, split in enumerate(splits):
        aims = rng.random((len(split.train_y), outputs), dtype=np.float32)
        aims = aims / aims.sum(axis=1, keepdims=True) if outputs > 1 else aims
        splits[k] = replace(split, train_targets=aims)
    assert_conforms(engine, job, splits)


@pytest.mark.parametrize("case", [partial(random_case, balance_classes=True), measured_case])
def test_row_weights(engine, case, rng):
    job, splits = case(2, learning_rate=0.01)
    for k, split in enumerate(splits):
        train, held = (rng.random(len(y)) for y in (split.train_y, split.held_y))
        train[:3] = 0
        splits[k] = replace(split, train_weights=train, held_weights=held)
    assert_conforms(engine, job, splits)


def test_the_kernel_refuses_an_activation_that_it_lacks(monkeypatch, rng):
    monkeypatch.setattr("deap_depnet.networks.architecture.ACTIVATIONS", (*ACTIVATIONS, "selu"))
    job = Job(Architecture(5, (4,), 2, "selu"), Training())
    with pytest.raises(InputError, match="not 'selu'"):
        make_engine(random_splits(rng, 5, 2, [(30, 4)]), "numba").train([job])


@pytest.mark.parametrize("cut", ["one unit's inputs", "a whole layer", "everything"])
def test_disconnected_parts(engine, cut, rng):
    architecture = Architecture(7, (6, 5), 3)
    mask = np.full(architecture.connections, cut != "everything")
    architecture.matrices(mask)[1][:, 2 if cut == "one unit's inputs" else slice(None)] = False
    assert_conforms(
        engine, Job(architecture, Training(), mask), random_splits(rng, 7, 3, [(30, 9)])
    )


def test_class_missing_from_training_rows(engine, rng):
    (split,) = random_splits(rng, 5, 4, [(30, 20)])
    split = replace(split, train_y=split.train_y % 2)
    assert_conforms(engine, Job(Architecture(5, (8,), 4), Training(balance_classes=True)), [split])


def test_feature_mask_hides_the_feature(engine, rng):
    architecture = Architecture(4, (8, 3), 2, cross_layer=True)
    job = Job(architecture, Training(), architecture.feature_mask(np.array([1, 0, 1, 1], bool)))
    (split,) = random_splits(rng, 4, 2, [(30, 20)])
    before = assert_conforms(engine, job, [split]).logits
    split.train_x[:, 1], split.held_x[:, 1] = 7, -9
    np.testing.assert_array_equal(engine([split]).train([job])[0].logits, before)


@pytest.mark.parametrize("own", [["start"], ["mask"], ["start", "mask"]])
def test_each_split_can_have_its_own_weights_and_mask(engine, own, rng):
    job, splits = random_case(5)
    rows = {
        "start": rng.normal(0, 0.1, (len(splits), job.architecture.parameters)),
        "mask": rng.random((len(splits), job.architecture.connections)) < [[0.9], [0.1], [0.5]],
    }
    assert_conforms(engine, replace(job, **{name: rows[name] for name in own}), splits)


def test_a_result_does_not_depend_on_the_other_jobs(engine):
    job, splits = random_case(7)
    wild = replace(job, mask=None, training=Training(learning_rate=1e30, epochs=9))
    (alone,) = engine(splits).train([job])
    np.testing.assert_array_equal(engine(splits).train([wild, job, wild])[1].logits, alone.logits)


@pytest.mark.parametrize("stopping", ["never", "validation_loss"])
def test_the_batches_meant_for_a_gpu_agree_with_the_kernel(monkeypatch, rng, stopping):
    monkeypatch.setattr(TorchEngine, "_batch_size", lambda *_: 3)
    job, splits = random_case(9, dropout=0.2, stopping=stopping, patience=1)
    masks = rng.random((5, job.architecture.connections)) < 0.5
    jobs = [replace(job, mask=mask) for mask in masks] + [replace(job, mask=masks[:3])]
    batched, single = (make_engine(splits, name).train(jobs) for name in ("torch", "numba"))
    for ours, theirs in zip(batched, single, strict=True):
        assert fold_losses(ours.logits, splits) == pytest.approx(
            fold_losses(theirs.logits, splits), abs=1e-5
        )


def test_threads_share_one_budget_for_a_gpus_batches(monkeypatch, rng):
    engine = TorchEngine(random_splits(rng, 5, 2, [(30, 4)]))
    train, batches, running = engine._train, [], []

    def watched(jobs, *options):
        running.append(jobs)
        trained = train(jobs, *options)
        batches.append((len(jobs), len(running)))
        running.pop()
        return trained

    monkeypatch.setattr(engine, "_on_cpu", lambda: False)
    monkeypatch.setattr(engine, "_train", watched)
    monkeypatch.setattr(torch_engine, "GPU_BUDGET_BYTES", 20_000)
    jobs = [Job(Architecture(5, (4,), 2), Training(epochs=20))] * 7
    list(map_in_threads(engine.train, [jobs] * 2, 2))
    assert sorted(batches) == [(1, 1)] * 2 + [(3, 1)] * 4


def test_a_huge_network_goes_to_pytorch_unasked(monkeypatch, rng):
    monkeypatch.setattr(engines, "MOST_KERNEL_CONNECTIONS", 300)
    splits = random_splits(rng, 9, 3, [(50, 50)])
    jobs = [Job(Architecture(9, (width,), 3), Training()) for width in (26, 25)]
    auto, by_torch, by_kernel = (
        [trained.logits.tobytes() for trained in make_engine(splits, name).train(jobs)]
        for name in ("auto", "torch", "numba")
    )
    assert auto == [by_torch[0], by_kernel[1]]
    assert auto not in (by_torch, by_kernel)


def test_training_with_nothing_held_out(engine, rng):
    (split,) = random_splits(rng, 5, 2, [(30, 4)])
    job = Job(Architecture(5, (4,), 2), Training())
    bare = replace(split, held_x=split.held_x[:0], held_y=split.held_y[:0])
    with_rows, without = (engine([s]).train([job], parameters=True)[0] for s in (split, bare))
    np.testing.assert_array_equal(without.parameters, with_rows.parameters)
    assert without.logits.shape == (0, 2)
