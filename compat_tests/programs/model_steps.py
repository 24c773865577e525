"""Times a training step of today's models on cuDNN, with dnnshim preloaded, and on dnnshim with no cuDNN. Needs a GPU,
PyTorch, torchvision and timm. Prints a Markdown table, in which a side that fails says so.

Usage: model_steps.py DNNSHIM [MODEL...]    for example: model_steps.py build/bin/dnnshim 'ViT-Base'
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from train_alone import in_place_of_cudnn

ROUNDS = 5
STEPS_PER_ROUND = 6
# In place of a count of steps.
IN_CONVOLUTIONS = -1
IMPORTS_ONLY = -2


class Model(NamedTuple):
    title: str
    precision: str
    source: str  # of todays_models.py, or after "torchvision." of that package
    shape: tuple[int, ...]
    is_channels_last: bool = False

    def processes_per_side(self) -> int:
        """These steps are short, and differ by several percent between processes."""
        return 3 if self.precision == "f16" or self.source == "gpt" else 1


class Side(NamedTuple):
    name: str
    launcher: list[str]
    variables: dict[str, str]
    maps_dnnshim: bool
    maps_cudnn: bool


def images(batch: int) -> tuple[int, ...]:
    return batch, 3, 224, 224


CLASSIC = [("ResNet-50", "resnet50", 128), ("MobileNetV2", "mobilenet_v2", 128), ("DenseNet-121", "densenet121", 64)]
MODELS = [
    Model("ResNet-50", "bf16", "resnet50", images(256), True),
    Model("ResNet-50", "bf16", "resnet50", images(128)),
    Model("ConvNeXt-Tiny", "bf16", "convnext_tiny", images(128), True),
    Model("EfficientNet-B0", "bf16", "efficientnet_b0", images(256), True),
    Model("ViT-Base", "bf16", "vit_base", images(128)),
    Model("VAE decoder", "bf16", "vae_decoder", (8, 4, 64, 64)),
    Model("3D U-Net", "bf16", "unet_3d", (2, 1, 128, 128, 128)),
    Model("GPT, 4,096 tokens", "bf16", "gpt", (4, 4096, 1024)),
    Model("speech LSTM", "bf16", "lstm", (400, 32, 80)),
    *(
        Model(title, precision, f"torchvision.{name}", images(batch), precision == "f16")
        for title, name, batch in CLASSIC
        for precision in ("f32", "f16")
    ),
]


def make_step(model: Model, device: str) -> Callable[[], None]:
    """The forward and the backward pass. Attention is held to cuDNN's interface, so that every side has to serve it."""
    import todays_models
    import torch
    import torchvision
    from torch.nn.attention import SDPBackend, sdpa_kernel

    torch.manual_seed(0)
    with torch.device(device):
        if model.source.startswith("torchvision."):
            network = torchvision.models.get_model(model.source.removeprefix("torchvision."))
        elif model.source == "gpt":
            network = torch.nn.Sequential(*(todays_models.CausalBlock() for _ in range(6)))
        elif model.source == "lstm":
            network = torch.nn.LSTM(80, 512, 3, bidirectional=True)
        else:
            network = todays_models.MODELS[model.source][0]()
        x = torch.randn(model.shape)
    if model.is_channels_last:
        network, x = network.to(memory_format=torch.channels_last), x.to(memory_format=torch.channels_last)
    low_precision = torch.float16 if model.precision == "f16" else torch.bfloat16
    attention = SDPBackend.CUDNN_ATTENTION if device == "cuda" else SDPBackend.MATH

    def step() -> None:
        network.zero_grad()
        with torch.autocast(device, low_precision, enabled=model.precision != "f32"), sdpa_kernel(attention):
            y = network(x)
            loss = (y[0] if model.source == "lstm" else y).float().square().mean()
        loss.backward()

    return step


def convolution_time(step: Callable[[], None]) -> float:
    """Milliseconds of the kernels that one step's convolutions launch, without those of the bias."""
    import torch

    with torch.profiler.profile() as profile:
        step()
        torch.cuda.synchronize()
    operations = ("aten::cudnn_convolution", "aten::cudnn_convolution_transpose", "aten::convolution_backward")
    return float(sum(event.self_device_time_total for event in profile.key_averages() if event.key in operations)) / 1000


def serve(model: Model) -> None:
    """Answers each count of steps with the milliseconds of one. It leaves the GPU alone until it is asked for steps."""
    import torch
    import torchvision  # noqa: F401

    step = None
    for count in map(int, sys.stdin):
        if count == IMPORTS_ONLY:
            print(0, os.getpid(), flush=True)
            continue
        step = step or make_step(model, "cuda")
        if count == IN_CONVOLUTIONS:
            print(0 if model.source in ("gpt", "lstm") else convolution_time(step), os.getpid(), flush=True)
            continue
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            step()
        torch.cuda.synchronize()
        print((time.perf_counter() - start) * 1000 / max(count, 1), os.getpid(), flush=True)


class Worker:
    def __init__(self, side: Side, command: list[str]) -> None:
        self.side = side
        pipe = subprocess.PIPE
        environment = os.environ | side.variables
        self.process = subprocess.Popen([*side.launcher, *command], env=environment, stdin=pipe, stdout=pipe, bufsize=0)
        self.times: list[float] = []
        self.pid = 0
        self.has_failed = False

    def run(self, count: int) -> None:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(f"{count}\n".encode())
        if answer := self.process.stdout.readline().split():
            self.times.append(float(answer[0]))
            self.pid = int(answer[1])
        else:
            self.has_failed = True

    def check_libraries(self, library: Path) -> None:
        """A time must not be published under another side's name."""
        lines = Path(f"/proc/{self.pid}/maps").read_text().splitlines()
        mapped = {line.split(maxsplit=5)[-1] for line in lines if "/libcudnn" in line}
        ours = {path for path in mapped if Path(path).is_relative_to(library.parent)}
        if (bool(ours), bool(mapped - ours)) != (self.side.maps_dnnshim, self.side.maps_cudnn):
            raise RuntimeError(f"the side '{self.side.name}' mapped {sorted(mapped)}")


def measure(workers: list[Worker], library: Path) -> list[str]:
    """The step on each side and the others' change from the first. Then each side's first step, and its convolutions."""
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda worker: worker.run(0), workers))  # which builds the model
        # In turns, so that drift hits all alike.
        for count in [1, 2, *[STEPS_PER_ROUND] * ROUNDS, IN_CONVOLUTIONS]:
            for worker in workers:
                worker.run(count)
        for worker in workers:
            if not worker.has_failed:
                worker.check_libraries(library)
    finally:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda worker: worker.process.communicate(), workers))
    names = list(dict.fromkeys(worker.side.name for worker in workers))

    def medians(answers: slice) -> list[float | None]:
        sides = [[worker for worker in workers if worker.side.name == name] for name in names]
        return [
            None
            if any(worker.has_failed for worker in side)
            else statistics.median(statistics.median(worker.times[answers]) for worker in side)
            for side in sides
        ]

    baseline, *steps = medians(slice(3, -1))
    if baseline is None:
        raise RuntimeError(f"it fails on {names[0]}")
    cells = [f"{baseline:.1f}"]
    for step in steps:
        cells += ["fails", "-"] if step is None else [f"{step:.1f}", f"{step / baseline - 1:+.1%}"]
    cells += ["fails" if first is None else f"{first:.0f}" for first in medians(slice(1, 2))]
    return cells + ["fails" if part is None else f"{part:.1f}" for part in medians(slice(-1, None))]


def started(models: list[Model], sides: list[Side]) -> Iterator[tuple[Model, list[Worker]]]:
    """Several models' processes import their packages at once, but never while a step is timed, which that slows."""
    batch: list[tuple[Model, list[Worker]]] = []
    for model in models:
        command = [sys.executable, __file__, "--serve", str(MODELS.index(model))]
        batch.append((model, [Worker(side, command) for side in sides * model.processes_per_side()]))
        waiting = [worker for _, workers in batch for worker in workers]
        if len(waiting) + len(sides) > (os.cpu_count() or 1) or model is models[-1]:
            for worker in waiting:
                worker.run(IMPORTS_ONLY)
                worker.times.clear()
            yield from batch
            batch = []


def library_of(dnnshim: str) -> Path:
    prefix = subprocess.check_output([dnnshim, "--prefix"], text=True).strip()
    return Path(prefix, "lib/libcudnn.so.9").resolve()


def main(dnnshim: str, *titles: str) -> None:
    if unknown := set(titles) - {model.title for model in MODELS}:
        sys.exit(f"There is no model {', '.join(unknown)}")
    library = library_of(dnnshim)
    with tempfile.TemporaryDirectory() as folder:
        sides = [
            Side("cuDNN", [], {}, False, True),
            Side("preloaded", [dnnshim, "run", "--quiet", "--"], {}, True, True),
            Side("no cuDNN", [], in_place_of_cudnn(str(library), folder), True, False),
        ]
        print("| model | precision and layout | batch | cuDNN, ms | preloaded | change | no cuDNN | change ", end="")
        print("| first step: cuDNN, ms | preloaded | no cuDNN ", end="")
        print("| convolutions: cuDNN, ms | preloaded | no cuDNN |\n|---|---|" + "--:|" * 12, flush=True)
        for model, workers in started([model for model in MODELS if not titles or model.title in titles], sides):
            form = model.precision + (" nhwc" if model.is_channels_last else "")
            batch = model.shape[1 if model.source == "lstm" else 0]
            cells = measure(workers, library)
            print(f"| {model.title} | {form} | {batch} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--serve":
        serve(MODELS[int(sys.argv[2])])
    else:
        main(*sys.argv[1:])
