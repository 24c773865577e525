"""Times a Hugging Face model that generates with a growing cache, where every token is a new shape of attention. Needs a GPU,
PyTorch and transformers. The model is a Llama of 8 layers with random weights.

Usage: generation_times.py DNNSHIM
"""

import os
import statistics
import sys
import tempfile
import time

from model_steps import Side, Worker, library_of
from train_alone import in_place_of_cudnn

TOKENS = 256
ROUNDS = 3


def serve():
    """Answers each length of prompt with the milliseconds of a token."""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_attention_heads": 16, "num_key_value_heads": 4}
    with torch.device("cuda"):
        model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=8, **sizes)).bfloat16().eval()
    for length in map(int, sys.stdin):
        count = int(os.environ.get("TOKENS", TOKENS)) if length > 8 else 2
        prompt = torch.randint(3, 1000, (1, length), device="cuda")
        start = time.perf_counter()
        with sdpa_kernel(getattr(SDPBackend, os.environ.get("BACKEND", "CUDNN_ATTENTION"))):
            model.generate(prompt, min_new_tokens=count, max_new_tokens=count, do_sample=False, pad_token_id=0).cpu()
        print((time.perf_counter() - start) * 1000 / count, os.getpid(), flush=True)


def main(dnnshim, folder):
    library = library_of(dnnshim)
    sides = [
        Side("cuDNN", [], {"TOKENS": "32"}, False, True),
        Side("PyTorch's flash kernel", [], {"BACKEND": "FLASH_ATTENTION"}, False, True),
        Side("preloaded", [dnnshim, "run", "--quiet", "--"], {}, True, True),
        Side("no cuDNN", [], in_place_of_cudnn(str(library), folder), True, False),
    ]
    workers = [Worker(side, [sys.executable, __file__, "--serve"]) for side in sides]
    # A short prompt warms up. No length comes twice, and cuDNN is so slow that one short round tells.
    for number, length in enumerate([8, *range(32, 32 + ROUNDS * TOKENS, TOKENS)]):
        for worker in workers[number > 1 :]:
            worker.run(length)
    print("| attention | ms a token |\n|---|--:|")
    for worker in workers:
        if worker.has_failed:
            sys.exit(f"The side '{worker.side.name}' failed")
        worker.check_libraries(library)
        worker.process.communicate()
        print(f"| {worker.side.name} | {statistics.median(worker.times[1:]):.2f} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--serve":
        sys.exit(serve())
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
