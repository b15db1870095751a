"""The works of bench/suites/convolve.lua in PyTorch."""

from harness import expect
from pytorch_data import reals, torch


def convolve(rank, side, taps):
    """PyTorch correlates, so its kernel is flipped first. It may not drop to TF32's ten bits.

    cuDNN's first choice of algorithm is five times slower than the one that it finds by trying.
    """
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    x = reals(1, 1, *[side] * rank)
    kernel = reals(1, 1, *[taps] * rank, salt=2).flip(list(range(2, 2 + rank)))
    correlate = getattr(torch.nn.functional, f"conv{rank}d")
    terms = x[(0, 0, *[slice(taps)] * rank)].double() * kernel
    found = correlate(x, kernel, padding=taps // 2)[(0, 0, *[taps // 2] * rank)]
    expect((found - terms.sum()).abs() < 1e-5 * terms.abs().sum())
    return lambda: correlate(x, kernel, padding=taps // 2)


WORKS = {"convolve": convolve}
