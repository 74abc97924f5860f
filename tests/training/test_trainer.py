import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupShuffleSplit

from deap_depnet import Dataset, InputError, load_model, save_model
from deap_depnet.networks import Architecture
from deap_depnet.networks.editing import shrink
from deap_depnet.runtime.cores import one_core
from deap_depnet.training import Job, Trainer, Training, require_device


@pytest.mark.parametrize("device", ["mps", "meta", "cuda:99", "gpu", "", 3])
def test_a_device_that_cannot_train_is_refused_in_one_line(small, device):
    for attempt in (lambda: require_device(device), lambda: Trainer(small, device=device)):
        with pytest.raises(InputError, match=r"\Athe device .* cannot be used: .*\Z"):
            attempt()


def test_threads_that_overlap_leave_pytorchs_thread_count_as_it_was():
    def in_new_thread(function):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function)

    second_inside, first_left, inside = threading.Event(), threading.Event(), []

    def second():
        with one_core():
            second_inside.set()
            first_left.wait()
            inside.append(torch.get_num_threads())

    before = torch.get_num_threads()
    torch.set_num_threads(3)
    thread = threading.Thread(target=second)
    with one_core():
        thread.start()
        second_inside.wait()
    first_left.set()
    thread.join()
    after = torch.get_num_threads(), in_new_thread(torch.get_num_threads).result()
    torch.set_num_threads(before)
    assert (inside, after) == ([1], (3, 3))


def test_other_processes_get_the_same_folds(small):
    splitter = GroupShuffleSplit(6, test_size=2)
    for folds in (splitter, splitter.split(small.X, groups=small.groups)):
        trainer = Trainer(small, folds)
        np.testing.assert_equal(pickle.loads(pickle.dumps(trainer)).fold_rows, trainer.fold_rows)
        assert len(trainer.fold_rows) == 6


def test_a_linear_network_finds_weighted_least_squares(small, rng, tmp_path):
    y, weights = 1e6 + small.X[:, 0] + rng.normal(size=45), rng.random(45)
    data = Dataset(small.X, y, small.groups, task="regression", weights=weights)
    training = Training(epochs=2000, learning_rate=0.01, weight_decay=0)
    features = np.arange(10) < 3
    job = Job(Architecture(10, (), 1), training, features=features)
    model, _ = Trainer(data, scaling="zscore").fit(job)
    X = small.X[:, features]
    expected = LinearRegression().fit(X, y, weights).predict(X)
    np.testing.assert_allclose(model.predict(small.X), expected, rtol=0, atol=0.01)
    np.testing.assert_allclose(model(torch.tensor(small.X))[:, 0].detach(), expected)
    save_model(shrink(model), tmp_path)
    np.testing.assert_allclose(load_model(tmp_path).predict(X), expected, rtol=0, atol=0.01)


def test_held_out_labels_do_not_scale_a_measurement(small):
    y, last = small.X[:, 0], small.groups == small.participants[-1]
    first, second = (
        Trainer(Dataset(small.X, labels, small.groups, task="regression")).across_folds.splits[-1]
        for labels in (y, np.where(last, 1000, y))
    )
    assert first.label == second.label
    assert (first.train_y.mean(), first.train_y.std()) == pytest.approx((0, 1))


def test_a_model_keeps_the_order_of_its_classes(small, tmp_path):
    order = ["low", "middle", "high"]
    data = Dataset(small.X, np.array(order)[small.codes], small.groups, task="ordinal", order=order)
    job = Job(Architecture(10, (), 3), Training(epochs=100, learning_rate=0.1))
    save_model(Trainer(data).fit(job)[0], tmp_path)
    model = load_model(tmp_path)
    assert (model.label.task, model.classes.tolist()) == ("ordinal", order)
    assert (model.predict(data.X) == data.y).mean() > 0.7
