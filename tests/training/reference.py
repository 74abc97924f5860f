"""The plain PyTorch loop that both engines must match: one module, one fold at a time."""

import copy

import numpy as np
import torch
from torch import nn

from deap_depnet.training.dropout import drop_threshold, survives, unit_key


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

    counts = np.bincount(split.train_y, minlength=architecture.outputs).clip(1)
    weights = torch.tensor(1 / counts, dtype=torch.float32) if training.balance_classes else None
    optimiser = torch.optim.Adam(
        layers.parameters(), training.learning_rate, weight_decay=training.weight_decay
    )
    train_y, held_y = torch.tensor(split.train_y), torch.tensor(split.held_y)
    kept, kept_epoch, best_loss, last_accuracy, curves = layers, 0, np.inf, 0, []
    for epoch in range(1, training.epochs + 1):
        logits = forward(layers, split.train_x, epoch)
        loss = nn.functional.cross_entropy(logits, train_y, weights)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        held = forward(layers, split.held_x)
        held_loss = nn.functional.cross_entropy(held, held_y).item()
        accuracy = (logits.argmax(1) == train_y).double().mean().item()
        curves.append(
            [loss.item(), accuracy, held_loss, (held.argmax(1) == held_y).double().mean()]
        )
        if training.stopping != "validation_loss":
            kept_epoch = epoch
        elif held_loss < best_loss:
            kept, kept_epoch, best_loss = copy.deepcopy(layers), epoch, held_loss
        elif epoch - kept_epoch == training.patience:
            break
        if training.stopping == "training_accuracy" and epoch % training.check_every == 0:
            if accuracy - last_accuracy <= training.min_gain:
                break
            last_accuracy = accuracy
    flat = [layer.weight.T.flatten() for layer in kept] + [layer.bias for layer in kept]
    logits = forward(kept, split.held_x).detach()
    return logits, torch.cat(flat).detach().numpy(), kept_epoch, np.array(curves, dtype=float)
