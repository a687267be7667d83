"""Writes options.json: short PyTorch runs, one or more for each of the trainer's options."""

import json
import math
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

POINTS = 11
STEPS = 40
USUAL = {
    "model": "deep",
    "inputs": 3,
    "hidden": [4, 4],
    "outputs": 1,
    "activation": "tanh",
    "residual": False,
    "norm": False,
    "loss": "mse",
    "optimizer": "gd",
    "lr": 0.03,
    "momentum": 0.9,
    "betas": [0.9, 0.999],
    "weight_decay": 0.0,
    "schedule": "constant",
    "batch_size": None,
    "precision": "f64",
}
ON_LINE = {"model": "asi", "inputs": 1, "hidden": [6], "activation": "relu"}
CHANGES = [
    {},
    {"hidden": [2, 3, 2], "inputs": 1, "activation": "relu"},
    {"residual": True, "hidden": [3, 3, 3]},
    {"norm": True, "activation": "gelu"},
    {"norm": True, "residual": True, "activation": "relu", "optimizer": "adam"},
    {"activation": "shifted-relu"},
    {"activation": "exp-quarter"},
    {"weight_decay": 0.1},
    {"weight_decay": 0.1, "optimizer": "momentum", "momentum": 0.5},
    {"weight_decay": 0.1, "optimizer": "adam", "betas": [0.7, 0.95]},
    {"schedule": "linear", "optimizer": "adam"},
    {"batch_size": 4},
    {"outputs": 3},
    {"outputs": 3, "loss": "huber"},
    {"outputs": 3, "loss": "mae"},
    {"outputs": 3, "loss": "cross-entropy", "batch_size": 3, "optimizer": "adam"},
    {"outputs": 4, "loss": "cross-entropy", "model": "asi", "hidden": [5], "activation": "elu"},
    {"loss": "cross-entropy"},
    {"model": "shallow", "hidden": [5], "inputs": 5, "activation": "relu"},
    {"model": "asi", "hidden": [5], "inputs": 2, "activation": "relu", "batch_size": 5},
    {"precision": "f32"},
    {"precision": "f32", "outputs": 3, "loss": "cross-entropy", "optimizer": "adam", "norm": True},
    ON_LINE | {"optimizer": "momentum", "momentum": 0.6},
    ON_LINE | {"optimizer": "momentum", "batch_size": 4, "activation": "leaky-relu"},
    ON_LINE | {"batch_size": 1},
    ON_LINE | {"loss": "cross-entropy", "lr": 0.5},
    ON_LINE | {"weight_decay": 0.2, "optimizer": "adam", "betas": [0.5, 0.8]},
    ON_LINE | {"activation": "shifted-relu"},
    ON_LINE | {"activation": "exp-quarter", "schedule": "linear"},
    {"inputs": 1, "activation": "relu", "weight_decay": 0.1},
    {"inputs": 1, "activation": "relu", "batch_size": 3},
]
ACTIVATIONS = {
    "relu": torch.relu,
    "leaky-relu": lambda z: functional.leaky_relu(z, 0.2),
    "elu": functional.elu,
    "gelu": functional.gelu,
    "tanh": torch.tanh,
    "shifted-relu": lambda z: torch.relu(z - 0.5),
    "exp-quarter": lambda z: torch.exp(z / 4),
}


def draw(*shape):
    """Multiples of 1/256 are short in JSON, and exact in both precisions."""
    return torch.randint(-256, 257, shape) / 256


class Stack(nn.Module):
    def __init__(self, case):
        super().__init__()
        self.case = case
        sizes = [case["inputs"], *case["hidden"]]
        self.hidden = nn.ModuleList(map(nn.Linear, sizes, sizes[1:]))
        self.norms = nn.ModuleList(nn.LayerNorm(size) if case["norm"] else nn.Identity() for size in sizes[1:])
        self.last = nn.Linear(sizes[-1], case["outputs"], bias=case["model"] == "deep")

    def in_order(self):
        modules = [module for pair in zip(self.hidden, self.norms) for module in pair]
        return [parameter for module in [*modules, self.last] for parameter in module.parameters()]

    def forward(self, h):
        for index, (linear, norm) in enumerate(zip(self.hidden, self.norms)):
            own = ACTIVATIONS[self.case["activation"]](norm(linear(h)))
            h = h + own if self.case["residual"] and index > 0 else own
        return self.last(h)


def targets(case):
    if case["loss"] != "cross-entropy":
        return draw(POINTS, case["outputs"])
    if case["outputs"] == 1:
        return 2.0 * torch.randint(2, (POINTS, 1)) - 1
    return 1.0 * functional.one_hot(torch.randint(case["outputs"], (POINTS,)), case["outputs"])


def loss_of(case, f, y):
    if case["loss"] == "huber":
        return functional.huber_loss(f, y, delta=0.25)
    if case["loss"] != "cross-entropy":
        return {"mse": functional.mse_loss, "mae": functional.l1_loss}[case["loss"]](f, y)
    if case["outputs"] == 1:
        return functional.binary_cross_entropy_with_logits(f, (y + 1) / 2)
    return functional.cross_entropy(f, y.argmax(1))


def optimizer_of(case, parameters):
    common = {"lr": case["lr"], "weight_decay": case["weight_decay"]}
    if case["optimizer"] == "adam":
        return torch.optim.Adam(parameters, betas=tuple(case["betas"]), **common)
    return torch.optim.SGD(parameters, momentum=case["momentum"] * (case["optimizer"] == "momentum"), **common)


def flat(tensors):
    return [value for tensor in tensors for value in tensor.flatten().tolist()]


def run(case):
    torch.set_default_dtype({"f32": torch.float32, "f64": torch.float64}[case["precision"]])
    x = draw(POINTS, case["inputs"])
    x = x[x[:, 0].argsort()]
    y = targets(case)
    stacks = [Stack(case) for _ in range(2 if case["model"] == "asi" else 1)]
    parameters = [parameter for stack in stacks for parameter in stack.in_order()]
    for parameter in parameters:
        parameter.data = draw(*parameter.shape)
    start = flat(parameters)

    def network(x):
        return (stacks[0](x) - stacks[1](x)) / math.sqrt(2) if case["model"] == "asi" else stacks[0](x)

    optimizer = optimizer_of(case, parameters)
    last_factor = 0.0 if case["schedule"] == "linear" else 1.0
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, last_factor, total_iters=STEPS)
    epochs = [torch.randperm(POINTS).split(case["batch_size"] or POINTS) for _ in range(STEPS)]
    batches = [batch for epoch in epochs for batch in epoch][:STEPS]
    for batch in batches:
        optimizer.zero_grad()
        loss_of(case, network(x[batch]), y[batch]).backward()
        optimizer.step()
        schedule.step()
    return case | {
        "steps": STEPS,
        "x": flat([x]),
        "y": flat([y]),
        "batches": [batch.tolist() for batch in batches] if case["batch_size"] else None,
        "start": start,
        "final_outputs": flat([network(x)]),
        "final_loss": loss_of(case, network(x), y).item(),
    }


if __name__ == "__main__":
    torch.manual_seed(0)
    lines = [json.dumps(run(USUAL | changes), separators=(",", ":")) for changes in CHANGES]
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
