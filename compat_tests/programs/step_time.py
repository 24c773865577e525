"""Times ResNet-50 training steps at batch 8 under several launchers, in turns so that drift hits all alike.

Usage: step_time.py SECONDS LAUNCHER...    for example: step_time.py 20 '' '' 'build/bin/dnnshim run --'
The first launcher is the baseline. Giving it twice shows the noise between processes.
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


def main(seconds: str, *launchers: str) -> None:
    commands = [[*shlex.split(launcher), sys.executable, __file__] for launcher in launchers]
    pipe = subprocess.PIPE
    workers = [subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) for command in commands]
    time_round(workers)  # loads the libraries and builds the plans
    table = []
    end = time.monotonic() + float(seconds)
    while time.monotonic() < end:
        table.append([time_round([worker])[0] for worker in workers])
    print(f"median ms  fastest ms  over first  launcher ({len(table)} rounds)")
    for column, launcher in enumerate(launchers):
        times = [row[column] for row in table]
        excess = statistics.median(row[column] / row[0] - 1 for row in table)
        print(f"{statistics.median(times):9.2f}  {min(times):10.2f}  {excess:+10.1%}  {launcher or '(none)'}")
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(*sys.argv[1:])
    else:
        serve_rounds()
