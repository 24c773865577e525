"""One side of without_cudnn.py: the error against double of PyTorch's recurrent layers and their gradients.

Usage: rnn_torch.py LSTM|GRU
A layer's errors are of y in inference; y and the final states in training; and the gradients of x, the initial states,
the matrices and the biases.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pack_padded_sequence

DEVICE = "cuda"
PRECISIONS = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


class Shape(NamedTuple):
    steps: int
    batch: int
    width: int
    hidden: int
    layers: int
    directions: int
    is_packed: bool = False


SHAPES = {
    "small": Shape(50, 40, 16, 64, 2, 1),  # PyTorch asks for a persistent algorithm
    "wide": Shape(24, 48, 200, 768, 2, 2),  # too wide for one cluster
    "packed": Shape(60, 37, 43, 250, 2, 2, is_packed=True),
    "long": Shape(1200, 8, 32, 256, 1, 1),
}


def make_layer(cell, shape, dtype, device):
    options = {"bidirectional": shape.directions == 2, "dtype": dtype, "device": device}
    return getattr(torch.nn, cell)(shape.width, shape.hidden, shape.layers, **options)


def packed(x, shortest):
    steps, batch, _ = x.shape
    return pack_padded_sequence(x, torch.linspace(steps, shortest, batch).long())


def results_of(cell, shape, rounded_to, dtype, device):
    """The same values for every `dtype`, which all fit `rounded_to`."""

    def normal(*size):
        return torch.randn(size).to(rounded_to).to(device, dtype)

    def forward():
        inputs = packed(x, shortest=1) if shape.is_packed else x
        y, final = layer(inputs, tuple(states) if cell == "LSTM" else states[0])
        return [y.data if shape.is_packed else y, *(final if cell == "LSTM" else [final])]

    torch.manual_seed(0)
    layer = make_layer(cell, shape, rounded_to, "cpu").to(device, dtype)
    x = normal(shape.steps, shape.batch, shape.width).requires_grad_()
    state_size = shape.layers * shape.directions, shape.batch, shape.hidden
    states = [normal(*state_size).requires_grad_() for _ in range(2 if cell == "LSTM" else 1)]
    outputs = forward()
    torch.autograd.backward(outputs, [normal(*output.shape) for output in outputs])
    by_kind = [
        torch.cat([parameter.grad.flatten() for name, parameter in layer.named_parameters() if name.startswith(kind)])
        for kind in ("weight", "bias")
    ]
    layer.eval()
    with torch.no_grad():
        return [forward()[0], *outputs, x.grad, *(state.grad for state in states), *by_kind]


def relative_errors(results, exact):
    pairs = zip(results, exact, strict=True)
    return [((result.to(right.device).double() - right).norm() / right.norm()).item() for result, right in pairs]


def errors_of(cell, shape, precision):
    dtype = PRECISIONS[precision]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=precision != "f32"):
        results = results_of(cell, shape, dtype, dtype, DEVICE)
    return relative_errors(results, results_of(cell, shape, dtype, torch.float64, "cpu"))


def set_up():
    torch.set_num_threads(1)
    # PyTorch never flattens bf16 weights, and says so at each call.
    warnings.filterwarnings("ignore", "RNN module weights are not part")


if __name__ == "__main__":
    set_up()
    errors = {
        f"{name} {precision}": errors_of(sys.argv[1], shape, precision)
        for name, shape in SHAPES.items()
        for precision in PRECISIONS
    }
    print(json.dumps({"errors": errors, "losses": [], "maps": Path("/proc/self/maps").read_text()}))
