"""Loads PyTorch, and makes the inputs of bench/harness/data.lua."""

import math

from harness import absent, hash_at

try:
    import torch
except ImportError:
    absent("not installed")
if not torch.cuda.is_available():
    absent("no CUDA device")

DEVICE = "cuda"
VERSION = f"{torch.__version__} on {torch.cuda.get_device_name()}"
torch.set_float32_matmul_precision("highest")


def hashes(count, salt=1):
    return hash_at(torch.arange(count, device=DEVICE), salt)


def words(count, salt=1):
    """The bits of our u32 inputs as int32, because PyTorch has few operations on unsigned ones."""
    return hashes(count, salt).to(torch.int32)


def reals(*shape, salt=1):
    return (((hashes(math.prod(shape), salt) >> 8).float() - 8388607.5) / 1048576).reshape(shape)
