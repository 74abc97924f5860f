"""A user's module through the toolboxes. tests/training has the training itself."""

import numpy as np
import pytest
from torch import nn

from deap_depnet import InputError, apply_masks, evolve, feature_toolbox, structure_toolbox


def module(inputs, outputs):
    image = nn.Unflatten(1, (1, 2, inputs // 2)), nn.Conv2d(1, 2, 2), nn.Flatten()
    return nn.Sequential(*image, nn.Dropout(0.2), nn.LazyLinear(outputs))


def test_the_chromosome_covers_the_weights_and_the_model_obeys_it(small):
    toolbox = structure_toolbox(small, module=module, folds=2, max_connections=20)
    run = evolve(toolbox, 4, 1)
    masks, model = toolbox.decode(run.best), toolbox.model(run.best, epochs=10)
    assert {name: mask.shape for name, mask in masks.items()} == {
        "1.weight": (2, 1, 2, 2),
        "4.weight": (3, 8),
    }
    for masked in (model, apply_masks(module_with_weights(small), masks)):
        np.testing.assert_array_equal(masked[1].weight != 0, masks["1.weight"])
        np.testing.assert_array_equal(masked[4].weight != 0, masks["4.weight"])


def module_with_weights(data):
    return nn.Sequential(*module(data.X.shape[1], 3)[:-1], nn.Linear(8, 3))


def test_the_features_reach_the_fitness_and_the_model(small):
    toolbox = feature_toolbox(small, "inverse_loss", module=module, folds=2, epochs=40)
    planted = np.array([not name.startswith("noise") for name in small.feature_names])
    assert toolbox.evaluate(planted) > toolbox.evaluate(~planted)
    model = toolbox.model(planted, epochs=10)
    np.testing.assert_array_equal(
        model.predict_proba(small.X), model.predict_proba(np.where(planted, small.X, 7))
    )


def test_widths_cannot_be_given_too(small):
    with pytest.raises(InputError, match="hidden"):
        structure_toolbox(small, (8,), module=module)
