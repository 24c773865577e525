"""Programs to record and replay: python3 workloads.py NAME. They need PyTorch, torchvision and a GPU."""

import sys
from collections.abc import Callable

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def large_volume() -> None:
    """cuDNN 9.14 gets the last depth slice of this convolution wrong."""
    image = torch.randn(1, 16, 124, 1282, 722, device="cuda", dtype=torch.bfloat16)
    filters = torch.randn(16, 16, 1, 3, 3, device="cuda", dtype=torch.bfloat16)
    torch.cudnn_convolution(image, filters, (0, 0, 0), (1, 1, 1), (1, 1, 1), 1, False, False, True)


def resnet() -> None:
    """Two training steps of ResNet-50 in f32, and two in mixed precision with channels last."""
    import torchvision

    for mixed, layout in ((False, torch.contiguous_format), (True, torch.channels_last)):
        model = torchvision.models.resnet50().to(device="cuda", memory_format=layout)
        images = torch.randn(8, 3, 224, 224, device="cuda").to(memory_format=layout)
        for _ in range(2):
            with torch.autocast("cuda", enabled=mixed):
                loss = model(images).square().mean()
            loss.backward()


def gradients() -> None:
    """Steps of a small network, then sums that are very long or of equal terms. Record it with its inputs."""
    nn = torch.nn
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        layers: list[torch.nn.Module] = []
        for channels, filters, window, stride in ((3, 16, 5, 1), (16, 32, 3, 2), (32, 32, 3, 1)):
            convolution = nn.Conv2d(channels, filters, window, stride, window // 2)
            layers += [convolution, nn.GroupNorm(4, filters), nn.ReLU()]
        layers += [nn.Conv2d(32, 16, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
        model = nn.Sequential(*layers).to("cuda", dtype)
        # Smooth pictures on a flat background, whose terms are far from independent.
        images = functional.interpolate(torch.randn(128, 3, 4, 4), size=32, mode="bilinear").relu() - 0.4
        labels = torch.randint(16, (128,), device="cuda")
        (1024 * functional.cross_entropy(model(images.to("cuda", dtype)).float(), labels)).backward()

        image = torch.randn(128, 8, 112, 112, device="cuda", dtype=dtype).relu()
        result = nn.Conv2d(8, 8, 1, device="cuda", dtype=dtype)(image)
        result.backward(torch.randn_like(result))

        flat = torch.full((16, 8, 24, 24), 0.3, device="cuda", dtype=dtype, requires_grad=True)
        nn.Conv2d(8, 8, 3, device="cuda", dtype=dtype)(flat).sum().backward()


def transformer() -> None:
    """A block's forward and backward passes: plain, causal with dropout, and with a mask."""
    batch, length, heads, width = 4, 256, 8, 512
    for dtype, causal, dropout, masked in (
        (torch.float16, False, 0.0, False),
        (torch.bfloat16, True, 0.1, False),
        (torch.float16, False, 0.0, True),
    ):
        project = torch.nn.Linear(width, 3 * width, device="cuda", dtype=dtype)
        feed = torch.nn.Linear(width, width, device="cuda", dtype=dtype)
        tokens = torch.randn(batch, length, width, device="cuda", dtype=dtype)
        mask = torch.randn(batch, 1, length, length, device="cuda", dtype=dtype) if masked else None
        for _ in range(3):
            parts = project(functional.layer_norm(tokens, (width,))).view(batch, length, 3, heads, -1)
            queries, keys, values = parts.permute(2, 0, 3, 1, 4)
            with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
                mixed = functional.scaled_dot_product_attention(queries, keys, values, mask, dropout, causal)
            output = tokens + functional.gelu(feed(mixed.transpose(1, 2).flatten(2)))
            output.float().square().mean().backward()


def fused() -> None:
    """A convolution, a bias and a ReLU as one graph."""
    image = torch.randn(2, 32, 20, 20, device="cuda", dtype=torch.float16)
    filters = torch.randn(32, 32, 3, 3, device="cuda", dtype=torch.float16)
    bias = torch.randn(32, device="cuda", dtype=torch.float16)
    torch.cudnn_convolution_relu(image, filters, bias, (1, 1), (1, 1), (1, 1), 1)


WORKLOADS: dict[str, Callable[[], None]] = {
    workload.__name__: workload for workload in (large_volume, resnet, gradients, transformer, fused)
}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in WORKLOADS:
        sys.exit(f"usage: workloads.py {'|'.join(WORKLOADS)}")
    torch.manual_seed(0)
    WORKLOADS[sys.argv[1]]()
    torch.cuda.synchronize()
