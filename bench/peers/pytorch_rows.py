"""PyTorch's side of bench/suites/rows.lua."""

from harness import expect
from pytorch_data import DEVICE, hashes, reals, torch


def topk(rows, length, k, order):
    if order == 1:
        x = reals(rows, length)
    elif order == 2:
        x = (torch.arange(rows * length, device=DEVICE) >> 2).float().reshape(rows, length)
    else:
        x = torch.ones(rows, length, device=DEVICE)
    values, positions = torch.topk(x, k)
    expect(torch.equal(values, torch.sort(x, descending=True)[0][:, :k]))
    expect(torch.equal(values, x.gather(1, positions)))
    return lambda: torch.topk(x, k)


def sort_rows(rows, length):
    x = reals(rows, length)
    values, positions = torch.sort(x, stable=True)
    expect((values[:, :-1] <= values[:, 1:]).all() and torch.equal(values, x.gather(1, positions)))
    return lambda: torch.sort(x, stable=True)


def cumsum(rows, length, axis):
    x = (hashes(rows * length) % 15 - 7).float().reshape(rows, length)
    expect(torch.equal(x.cumsum(axis).select(axis, -1), x.sum(axis)))
    return lambda: x.cumsum(axis)


def works():
    return {"topk": topk, "sort-rows": sort_rows, "cumsum": cumsum}
