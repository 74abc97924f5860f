"""The plain PyTorch loop that both engines must match: one module, one fold at a time."""

import copy

import numpy as np
import torch
from torch import nn

from deap_depnet.training.dropout import drop_threshold, survives, unit_key


def plain_loss(outputs, y, weights=None):
    """The weighted mean loss against class codes, probabilities, or one column of values."""
    y = torch.tensor(y)
    if outputs.shape[1] == 1:
        losses = nn.functional.mse_loss(outputs.ravel(), y.float().ravel(), reduction="none")
    else:
        losses = nn.functional.cross_entropy(outputs, y, reduction="none")
    weights = torch.ones(len(y)) if weights is None else torch.tensor(weights).float()
    return (losses * weights).sum() / weights.sum()


def plain_accuracy(outputs, y):
    return np.nan if outputs.shape[1] == 1 else np.mean(outputs.argmax(1).numpy() == y)


def train_plainly(job, split, start, kept):
    """Returns held-out logits, flat parameters, the epoch kept, and the curves."""
    architecture, training = job.architecture, job.training
    masks = [torch.tensor(mask.T) for mask in architecture.matrices(kept)]
    layers = nn.ModuleList(nn.Linear(*shape) for shape in architecture.shapes)
    pairs = zip(architecture.matrices(start), architecture.biases(start), strict=True)
    for layer, mask, (weight, bias) in zip(layers, masks, pairs, strict=True):
        layer.weight.data, layer.bias.data = torch.tensor(weight.T) * mask, torch.tensor(bias)

    def forward(layers, x, epoch=None):
        seen, first_unit = [torch.tensor(x)], 0
        for k, (layer, mask) in enumerate(zip(layers, masks, strict=True)):
            inputs = torch.cat(seen, 1) if architecture.cross_layer else seen[-1]
            output = nn.functional.linear(inputs, layer.weight * mask, layer.bias)
            if k == len(layers) - 1:
                return output
            output = getattr(torch, architecture.activations[k])(output)
            if epoch and training.dropout:
                keys = unit_key(training.seed, epoch, first_unit + np.arange(output.shape[1]))
                kept = survives(keys, np.arange(len(x))[:, None], drop_threshold(training.dropout))
                output = output * torch.tensor(kept) / (1 - training.dropout)
            seen.append(output)
            first_unit += output.shape[1]

    kept, epoch, curves = plain_loop(layers, forward, training, split)
    flat = [layer.weight.T.flatten() for layer in kept] + [layer.bias for layer in kept]
    return forward(kept, split.held_x).detach(), torch.cat(flat).detach().numpy(), epoch, curves


def plain_loop(module, forward, training, split):
    """`forward(module, x, epoch)` trains, and `forward(module, x)` evaluates."""
    weights = split.train_weights
    if training.balance_classes:
        own = np.ones(len(split.train_y)) if weights is None else weights
        weights = own / [own[split.train_y == code].sum() for code in split.train_y]
    aims = split.train_y if split.train_targets is None else split.train_targets
    optimiser = torch.optim.Adam(
        module.parameters(), training.learning_rate, weight_decay=training.weight_decay
    )
    kept, kept_epoch, best_loss, last_accuracy, curves = module, 0, np.inf, 0, []
    for epoch in range(1, training.epochs + 1):
        logits = forward(module, split.train_x, epoch)
        loss = plain_loss(logits, aims, weights)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        with torch.no_grad():
            held = forward(module, split.held_x)
        held_loss = plain_loss(held, split.held_y, split.held_weights).item()
        accuracy = plain_accuracy(logits, split.train_y)
        curves.append([loss.item(), accuracy, held_loss, plain_accuracy(held, split.held_y)])
        if training.stopping != "validation_loss":
            kept_epoch = epoch
        elif held_loss < best_loss:
            kept, kept_epoch, best_loss = copy.deepcopy(module), epoch, held_loss
        elif epoch - kept_epoch == training.patience:
            break
        if training.stopping == "training_accuracy" and epoch % training.check_every == 0:
            if accuracy - last_accuracy <= training.min_gain:
                break
            last_accuracy = accuracy
    return kept, kept_epoch, np.array(curves, dtype=float)
