"""Times ResNet-50 training steps at batch 8 under several launchers, in turns so that drift hits all alike.

Usage: step_time.py SECONDS LAUNCHER...    for example: step_time.py 20 '' '' 'build/bin/dnnshim run --'
The first launcher is the baseline. Giving one several times shows the noise between processes.
"""

import shlex
import statistics
import subprocess
import sys
import time

STEPS_PER_ROUND = 5


def serve_rounds() -> None:
    import torch
    import torchvision

    model = torchvision.models.resnet50().cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)
    images, labels = torch.randn(8, 3, 224, 224, device="cuda"), torch.arange(8, device="cuda")
    for _ in sys.stdin:
        start = time.perf_counter()
        for _ in range(STEPS_PER_ROUND):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimiser.step()
        torch.cuda.synchronize()
        print((time.perf_counter() - start) * 1000 / STEPS_PER_ROUND, flush=True)


def time_round(workers: list[subprocess.Popen[str]]) -> list[float]:
    for worker in workers:
        print(file=worker.stdin, flush=True)
    return [float(worker.stdout.readline()) for worker in workers if worker.stdout]


def print_table(launchers: tuple[str, ...], rounds: list[list[float]]) -> None:
    def mean_of(launcher: str, times: list[float]) -> float:
        return statistics.mean(ms for name, ms in zip(launchers, times) if name == launcher)

    medians = [statistics.median(times) for times in zip(*rounds)]
    print(f"| launcher | processes | ms a step, median of {len(rounds)} rounds | over the first |\n|---|--:|--:|--:|")
    for launcher in dict.fromkeys(launchers):
        own = [ms for name, ms in zip(launchers, medians) if name == launcher]
        span = " to ".join(dict.fromkeys(f"{ms:.1f}" for ms in (min(own), max(own))))
        ratio = statistics.median(mean_of(launcher, times) / mean_of(launchers[0], times) for times in rounds)
        label = f"`{launcher.removesuffix(' --')}`" if launcher else "none"
        print(f"| {label} | {len(own)} | {span} | {ratio:.3f} |")


def main(seconds: str, *launchers: str) -> None:
    commands = [[*shlex.split(launcher), sys.executable, __file__] for launcher in launchers]
    pipe = subprocess.PIPE
    workers = [subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) for command in commands]
    time_round(workers)  # loads the libraries and builds the plans
    table = []
    end = time.monotonic() + float(seconds)
    while time.monotonic() < end:
        table.append([time_round([worker])[0] for worker in workers])
    print_table(launchers, table)
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(*sys.argv[1:])
    else:
        serve_rounds()
