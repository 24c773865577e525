"""Runs PyTorch programs that use cuDNN, from fixed seeds, and saves their results for compare.py.

Usage: torch_cases.py RESULTS.npz [CASE...]
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Results = list[Tensor]


def normal(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.randn(*shape, device="cuda", dtype=dtype, requires_grad=True)


def with_gradients(output: Tensor, *inputs: Tensor) -> Results:
    return [output, *torch.autograd.grad(output, inputs, torch.randn_like(output))]


def train_resnet(mixed: bool, dtype: torch.dtype = torch.float32) -> Results:
    layout = torch.channels_last if mixed else torch.contiguous_format
    model = torchvision.models.resnet18().to("cuda", dtype, memory_format=layout)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
    images = torch.randn(8, 3, 96, 96, device="cuda").to(dtype, memory_format=layout)
    labels = torch.arange(8, device="cuda")
    losses, gradients = [], []
    for _ in range(3):
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.float16, enabled=mixed):
            losses.append(functional.cross_entropy(model(images), labels))
        losses[-1].backward()
        gradients.append(torch.cat([parameter.grad.flatten() for parameter in model.parameters()]))
        optimiser.step()
    state = [value.flatten() for value in model.state_dict().values() if value.is_floating_point()]
    return [torch.stack(losses), gradients[0], torch.cat(state), model.eval()(images)]


def train_resnet_exactly() -> Results:
    with torch.backends.cudnn.flags(enabled=False):
        return train_resnet(mixed=False, dtype=torch.float64)


def lstm_with_dropout() -> Results:
    model = nn.LSTM(32, 64, num_layers=3, dropout=0.3, bidirectional=True).cuda()
    steps = normal(20, 4, 32)
    # The second call restores the dropout states that the first one set.
    inputs = (steps, *model.parameters())
    return [result for _ in range(2) for result in with_gradients(model(steps)[0], *inputs)]


def ctc_loss() -> Results:
    logits = normal(30, 4, 12)
    targets = torch.randint(1, 12, (24,), dtype=torch.int32)
    loss = functional.ctc_loss(logits.log_softmax(2), targets, (30,) * 4, (6,) * 4, reduction="none")
    return with_gradients(loss, logits)


def grid_sample() -> Results:
    images, grid = normal(4, 3, 16, 16), normal(4, 12, 12, 2)
    return with_gradients(functional.grid_sample(images, grid / 2, align_corners=True), images, grid)


def attention() -> Results:
    query, key, value = (normal(2, 4, 128, 64, dtype=torch.bfloat16) for _ in range(3))
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        output = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    return with_gradients(output, query, key, value)


def graph_capture() -> Results:
    model = nn.Sequential(nn.Conv2d(8, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 8, 3)).cuda()
    images = normal(4, 8, 32, 32)
    graphed = torch.cuda.make_graphed_callables(model, (normal(4, 8, 32, 32),))
    return [result.clone() for _ in range(2) for result in with_gradients(graphed(images), images)]


CASES: dict[str, Callable[[], Results]] = {
    "resnet_f32": lambda: train_resnet(mixed=False),
    "resnet_mixed_channels_last": lambda: train_resnet(mixed=True),
    "resnet_exact": train_resnet_exactly,
    "lstm_with_dropout": lstm_with_dropout,
    "ctc_loss": ctc_loss,
    "grid_sample": grid_sample,
    "attention": attention,
    "graph_capture": graph_capture,
}


def main(path: str, *names: str) -> None:
    warnings.filterwarnings("ignore", "The AccumulateGrad node")  # PyTorch says so of its own graph helper
    torch.backends.cudnn.deterministic = True
    arrays: dict[str, Any] = {"cudnn_version.0": np.array([torch.backends.cudnn.version()], np.float32)}
    for name in names or CASES:
        torch.manual_seed(0)
        for number, result in enumerate(CASES[name]()):
            arrays[f"{name}.{number}"] = result.detach().float().cpu().numpy()
    np.savez(path, **arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
