"""The kinds of model that people train today, each as (builder, shape of one input, channels-last)."""

import timm
import torch
import torch.nn.functional as F
from torch import nn


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def vae_decoder():
    def block(width):
        halves = [(nn.GroupNorm(32, width), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1)) for _ in range(2)]
        return Residual(*halves[0], *halves[1])

    def up(wide, narrow):
        return nn.Upsample(scale_factor=2), nn.Conv2d(wide, narrow, 3, padding=1), block(narrow)

    first, last = nn.Conv2d(4, 512, 3, padding=1), nn.Conv2d(128, 3, 3, padding=1)
    return nn.Sequential(first, block(512), *up(512, 256), *up(256, 128), last)


def unet_3d():
    def unit(before, after, stride=1):
        return nn.Conv3d(before, after, 3, stride, 1), nn.InstanceNorm3d(after, affine=True), nn.LeakyReLU()

    down = *unit(1, 32), *unit(32, 32), *unit(32, 64, 2), *unit(64, 64)
    return nn.Sequential(*down, nn.ConvTranspose3d(64, 32, 2, 2), *unit(32, 32), nn.Conv3d(32, 3, 1))


class CausalBlock(nn.Module):
    def __init__(self, width=1024):
        super().__init__()
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = Residual(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(2, (3, -1, 128)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.mlp(x + self.out(attended.transpose(1, 2).flatten(2)))


class SpatialAttention(nn.Module):
    """Over an image's pixels, and then over 77 tokens of text."""

    def __init__(self, width):
        super().__init__()
        self.norm, self.text = nn.GroupNorm(32, width), nn.Parameter(torch.randn(1, 77, width))
        self.projections = nn.ModuleList(nn.ModuleList(nn.Linear(width, width) for _ in range(4)) for _ in range(2))

    def forward(self, x):
        tokens = self.norm(x).flatten(2).mT
        for (query, key, value, out), context in zip(self.projections, (tokens, self.text.expand(len(x), -1, -1))):
            q, k, v = (t.unflatten(2, (8, -1)).transpose(1, 2) for t in (query(tokens), key(context), value(context)))
            tokens = tokens + out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + tokens.mT.reshape_as(x)


def diffusion_unet():
    def level(width):
        return Residual(nn.GroupNorm(32, width), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1)), SpatialAttention(width)

    down, up = nn.Conv2d(320, 640, 3, 2, 1), nn.Conv2d(640, 320, 3, padding=1)
    inner = Residual(down, *level(640), nn.Upsample(scale_factor=2), up)
    return nn.Sequential(nn.Conv2d(4, 320, 3, padding=1), *level(320), inner, nn.Conv2d(320, 4, 3, padding=1))


class WhisperEncoder(nn.Module):
    """Hugging Face's, at the size of its tiny model. The layer after it gives the loss of normalised outputs a gradient."""

    def __init__(self):
        from transformers import WhisperConfig, WhisperModel

        super().__init__()
        self.encoder, self.out = WhisperModel(WhisperConfig(decoder_layers=1)).encoder, nn.Linear(384, 16)

    def forward(self, x):
        return self.out(self.encoder(x).last_hidden_state)


def image_model(name, is_channels_last):
    return lambda: timm.create_model(name), (3, 224, 224), is_channels_last


MODELS = {
    "resnet50_nhwc": image_model("resnet50", True),
    "resnet50": image_model("resnet50", False),
    "convnext_tiny": image_model("convnext_tiny", True),
    "efficientnet_b0": image_model("efficientnet_b0", True),
    "vit_base": image_model("vit_base_patch16_224", False),
    "vae_decoder": (vae_decoder, (4, 32, 32), False),
    "unet_3d": (unet_3d, (1, 48, 48, 48), False),
    "gpt": (lambda: nn.Sequential(*(CausalBlock() for _ in range(2))), (4096, 1024), False),
    "diffusion_unet": (diffusion_unet, (4, 32, 32), False),
    "whisper_encoder": (WhisperEncoder, (80, 3000), False),
}


def model_and_input(name, batch, device):
    build, shape, is_channels_last = MODELS[name]
    torch.manual_seed(0)
    model, x = build().to(device), torch.randn(batch, *shape).to(device)
    if is_channels_last:
        return model.to(memory_format=torch.channels_last), x.to(memory_format=torch.channels_last)
    return model, x
