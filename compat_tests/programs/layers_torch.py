"""One side of without_cudnn.py for PyTorch: trains a model in bf16, and measures each distinct layer's error.

Usage: layers_torch.py FOLDER MODEL eager|compile|benchmark|capture|planted [DEVICE]
The first run for a model and mode saves the layers' inputs in the folder, and later runs use those.
"""

import json
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from todays_models import model_and_input
from torch.overrides import TorchFunctionMode

BATCH = 4
STEPS = 4
LAYERS = {
    function.__name__: function
    for function in (F.conv1d, F.conv2d, F.conv3d, F.conv_transpose3d, F.scaled_dot_product_attention)
}


class LayerRecorder(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.layers = {}

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **(keywords or {}))
        if function in LAYERS.values():
            # A convolution's bias is added outside cuDNN.
            count = 3 if function is F.scaled_dot_product_attention else 2
            tensors = [tensor.detach().bfloat16() for tensor in arguments[:count]]
            rest = [None if torch.is_tensor(argument) else argument for argument in arguments[count:]]
            name = f"{function.__name__} {[tuple(tensor.shape) for tensor in tensors]} {rest}"
            gradient = torch.randn_like(result, dtype=torch.bfloat16)
            self.layers.setdefault(name, (function.__name__, tensors, rest, keywords or {}, gradient))
        return result


def captured(work):
    """The results of `work` from a CUDA graph's replay."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        work()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = work()
    graph.replay()
    return results


def train(model, x, mode):
    forward = torch.compile(model) if mode == "compile" else model
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3)

    def step():
        optimiser.zero_grad()
        with torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False):
            loss = forward(x).float().square().mean()
        loss.backward()
        optimiser.step()
        return loss.detach()

    return [(captured(step) if mode == "capture" else step()).item() for _ in range(STEPS)]


def output_and_gradients(layer, dtype, mode):
    name, tensors, rest, keywords, gradient = layer

    def compute(*operands):
        return LAYERS[name](*operands, *rest, **keywords)

    def work():
        operands = [tensor.to(dtype).detach().requires_grad_() for tensor in tensors]
        output = function(*operands)
        return [output.detach(), *torch.autograd.grad(output, operands, gradient.to(dtype))]

    if mode == "compile":
        torch.compiler.reset()
    function = torch.compile(compute) if mode == "compile" else compute
    return captured(work) if mode == "capture" else work()


def errors_of(layer, mode):
    results = output_and_gradients(layer, torch.bfloat16, mode)
    if mode == "planted" and "conv" in layer[0]:
        results[2].zero_()
    # PyTorch's own kernels, so that the library under test does not judge itself.
    with torch.backends.cudnn.flags(enabled=False):
        exact = output_and_gradients(layer, torch.float64, "eager")
    return [((result.double() - right).norm() / right.norm()).item() for result, right in zip(results, exact)]


def main(folder, name, mode, device="cuda"):
    torch.backends.cudnn.benchmark = mode == "benchmark"
    model, x = model_and_input(name, BATCH if device == "cuda" else 1, device)
    saved = Path(folder) / f"{name}-{'eager' if mode == 'planted' else mode}.pt"
    if not saved.exists():
        with LayerRecorder() as recorder, torch.no_grad(), torch.autocast(device, torch.bfloat16):
            model(x)
        torch.save(recorder.layers, saved)
    errors = {label: errors_of(layer, mode) for label, layer in torch.load(saved).items()}
    return {"errors": errors, "losses": train(model, x, mode)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:]) | {"maps": Path("/proc/self/maps").read_text()}))
