"""PyTorch's side of bench/suites/fft.lua."""

from functools import partial

from harness import expect
from pytorch_data import reals, torch


def transform(name, rows, *sizes):
    if name == "fft":
        x = torch.view_as_complex(reals(rows, *sizes, 2))
        forward, inverse = torch.fft.fftn, torch.fft.ifftn
    else:
        x = reals(rows, *sizes)
        forward, inverse = torch.fft.rfftn, torch.fft.irfftn
    spectrum = forward(x, sizes).contiguous()
    sums = x.reshape(rows, -1).sum(1)
    expect((spectrum.reshape(rows, -1)[:, 0] - sums).abs().max() < 1e-3 * x[0].norm())
    expect((inverse(spectrum, sizes) - x).abs().max() < 1e-4)
    return partial(inverse, spectrum, sizes) if name == "irfft" else partial(forward, x, sizes)


WORKS = {name: partial(transform, name) for name in ("fft", "rfft", "irfft")}
