"""PyTorch in eager mode, and through it cuBLAS."""

from functools import partial

import pytorch_convolve
import pytorch_fft
import pytorch_models
import pytorch_linalg
import pytorch_matmul
import pytorch_programs
import pytorch_rows
import pytorch_searching
from harness import expect, serve
from pytorch_data import DEVICE, VERSION, reals, torch, words


def expect_near(got, wanted, tolerance):
    expect(got.shape == wanted.shape and ((got - wanted).abs() <= tolerance).all())


def sampled(x):
    return x[:: max(1, len(x) // 64)].cpu().double()


def transpose(side):
    x, out = reals(side, side), torch.zeros(side, side, device=DEVICE)
    view = x.t()
    expect(torch.equal(out.copy_(view), view))
    return lambda: out.copy_(view)


def add(count):
    x, y = reals(count), reals(count, salt=2)
    expect_near(sampled(x + y), sampled(x) + sampled(y), 1e-5)
    return lambda: x + y


def unary(function, count):
    x = reals(count)
    wanted = function(sampled(x))
    expect_near(sampled(function(x)), wanted, 1e-6 * wanted.abs())
    return lambda: function(x)


def pad(side):
    x = reals(1, side, side)
    padded = partial(torch.nn.functional.pad, x, (2, 2, 2, 2), mode="replicate")
    expect(torch.equal(padded()[:, 2:-2, 2:-2], x) and padded()[0, 0, 0] == x[0, 0, 0])
    return padded


def fused(count, wrap=lambda chain: chain):
    def chain(x, y):
        return (torch.sqrt(torch.abs((x * y + x) * 0.5 - y)) * x).sum()

    x, y = reals(count), reals(count, salt=2)
    wanted = chain(x.double(), y.double())
    wrapped = wrap(chain)
    expect_near(wrapped(x, y), wanted, 1e-5 * wanted.abs() + 0.01 * count**0.5)
    return lambda: wrapped(x, y)


def sum_item(count):
    x = reals(count)
    expect(abs(x.sum().item() - sum(x.tolist())) < 0.01)
    return lambda: x.sum().item()


def matmul(batch, rows, inner, columns):
    a = reals(batch, rows, inner).squeeze(0)
    b = reals(batch, inner, columns, salt=2).squeeze(0).squeeze(-1)
    wanted = a[-2:].double() @ (b[-2:] if batch > 1 else b).double()
    # TF32 would miss this tolerance.
    expect_near((a @ b)[-2:], wanted, 1e-3 * inner**0.5)
    return lambda: a @ b


def random(count):
    expect(abs(torch.rand(count, device=DEVICE).mean().item() - 0.5) < 2 / count**0.5)
    return lambda: torch.rand(count, device=DEVICE)


def reduce_axis(rows, columns, axis):
    x = reals(rows, columns)
    out = x.sum(axis)
    expect_near(out, x.double().sum(axis), 1e-3 * x.shape[axis] ** 0.5)
    return lambda: torch.sum(x, axis, out=out)


def sort_keys(count):
    """PyTorch has no sort of keys alone: it always moves their positions too, as pairs."""
    x = words(count)
    out = tuple(torch.sort(x, stable=True))
    expect((out[0][:-1] < out[0][1:]).all() and torch.equal(x[out[1]], out[0]))
    return lambda: torch.sort(x, stable=True, out=out)


def scan(count):
    x = words(count)
    out = torch.cumsum(x, 0, dtype=torch.int32)
    expect(out[0] == x[0] and torch.equal(out[:-1] + x[1:], out[1:]))
    return lambda: torch.cumsum(x, 0, dtype=torch.int32, out=out)


def filter_half(count):
    x = words(count)
    kept = x[x >= 0]
    expect(len(kept) == (x >= 0).sum() and kept.sum() == x.clamp(min=0).sum())
    return lambda: x[x >= 0]


def run_lengths(count):
    wanted = words(count // 8)
    x = wanted.repeat_interleave(8)
    values, lengths = torch.unique_consecutive(x, return_counts=True)
    expect(torch.equal(values, wanted) and (lengths == 8).all())
    return lambda: torch.unique_consecutive(x, return_counts=True)


if __name__ == "__main__":
    serve(
        f"PyTorch {VERSION}",
        {
            "transpose": transpose,
            "add": add,
            "exp": partial(unary, torch.exp),
            "sin": partial(unary, torch.sin),
            "sigmoid": partial(unary, torch.sigmoid),
            "pad": pad,
            "fused": fused,
            "sum-item": sum_item,
            "matmul": matmul,
            "random": random,
            "reduce-axis": reduce_axis,
            "sort-keys": sort_keys,
            "sort-pairs": sort_keys,
            "scan": scan,
            "filter": filter_half,
            "run-lengths": run_lengths,
            **pytorch_convolve.WORKS,
            **pytorch_fft.WORKS,
            **pytorch_models.WORKS,
            **pytorch_matmul.WORKS,
            **pytorch_programs.works(),
            **pytorch_rows.works(),
            **pytorch_searching.WORKS,
            **pytorch_linalg.WORKS,
        },
        torch.cuda.synchronize,
    )
