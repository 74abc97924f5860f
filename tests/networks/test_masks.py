import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import prune

from deap_depnet import InputError, MaskedMLP, apply_masks, structure_toolbox
from deap_depnet.networks import Architecture


def two_layers():
    return nn.Sequential(nn.Linear(10, 10), nn.Sigmoid(), nn.Linear(10, 3))


def test_the_built_in_networks_masks_fit_linear_layers(small):
    toolbox = structure_toolbox(small, (10,))
    individual, module = toolbox.individual(), two_layers()
    weights = [module[0].weight.T, module[2].weight.T, module[0].bias, module[2].bias]
    parameters = torch.cat([weight.flatten() for weight in weights]).detach().numpy()
    ours = MaskedMLP(Architecture(10, (10,), 3), np.array(individual), parameters)

    assert apply_masks(module, toolbox.decode(individual)) is module
    assert prune.is_pruned(module)
    x = torch.tensor(small.X, dtype=torch.float32)
    torch.testing.assert_close(module(x), ours(x))
    prune.remove(module[0], "weight")
    torch.testing.assert_close(module(x), ours(x))


def test_a_second_mask_adds_to_the_first(rng):
    first, second = rng.random((2, 3, 10)) < 0.7
    module = apply_masks(apply_masks(two_layers(), {"2.weight": first}), {"2.weight": second})
    np.testing.assert_array_equal(module[2].weight != 0, first & second)
    assert module[0].weight.all()


def test_attention_goes_on_learning_under_its_mask(rng):
    mask = rng.random((4, 4)) < 0.5
    module = apply_masks(nn.MultiheadAttention(4, 1), {"out_proj.weight": mask})
    before, x = module.out_proj.weight.clone(), torch.randn(5, 4)
    optimiser = torch.optim.SGD(module.parameters(), 0.1)
    for _ in range(2):
        module(x, x, x)[0].sum().backward()
        optimiser.step()
    np.testing.assert_array_equal(module.out_proj.weight != before, mask)


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        (["f0", "f1"], "select those columns"),
        ({"1.weight": np.ones((3, 10))}, "weights are '0.weight', '2.weight'"),
        ({"C1": np.ones((10, 10))}, "masks are for 'C1'"),
        ({"0.weight": np.ones((10, 10)), "2.weight": np.ones((10, 3))}, r"shape \(3, 10\)"),
        ({"2.weight": np.full((3, 10), 0.5)}, "only booleans"),
    ],
)
def test_masks_that_do_not_fit_change_nothing(masks, message):
    module = two_layers()
    with pytest.raises(InputError, match=message):
        apply_masks(module, masks)
    assert not prune.is_pruned(module)


def test_lazy_layers_must_be_called_first():
    with pytest.raises(InputError, match="call it once"):
        apply_masks(nn.LazyLinear(3), {"weight": np.ones((3, 2))})
