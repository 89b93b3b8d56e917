"""Small programs, each for one thing that a .pt2 file can hold."""

from collections import namedtuple

import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

from cases import Case, call

Pair = namedtuple("Pair", "low high")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="programs.Pair")


# tests/pt2/operators.cpp registers the first two in C++.
@torch.library.custom_op("exported::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


@torch.library.custom_op("exported::accumulate", mutates_args=("total",))
def accumulate(x: torch.Tensor, total: torch.Tensor) -> torch.Tensor:
    total.add_(x)
    return x - 1


@torch.library.custom_op("exported::only_in_python", mutates_args=())
def only_in_python(x: torch.Tensor) -> torch.Tensor:
    return x + 1


twice.register_fake(torch.empty_like)
only_in_python.register_fake(torch.empty_like)
accumulate.register_fake(lambda x, total: torch.empty_like(x))


def rows(*counts, width=8):
    return [call(torch.randn(count, width)) for count in counts]


class Program(nn.Module):
    """A function of its arguments, with a few weights and buffers at hand."""

    def __init__(self, function):
        super().__init__()
        self.function = function
        self.layer = nn.Linear(8, 8)
        self.register_buffer("total", torch.zeros(8))
        self.register_buffer("scale", torch.rand(8), persistent=False)

    def forward(self, x):
        return self.function(self, x)


def of_rows(function, counts=(4, 7, 1, 16)):
    return Case(Program(function), rows(*counts), ({0: Dim("rows", max=64)},))


def mlp():
    model = nn.Sequential(nn.Linear(8, 256), nn.GELU(), nn.Linear(256, 256), nn.LayerNorm(256), nn.Linear(256, 5))
    return Case(model, rows(4, 9, 1, 64), ({0: Dim("batch", max=64)},))


def large():
    return Case(nn.Sequential(nn.Linear(8, 1024), nn.ReLU(), nn.Linear(1024, 1024)), rows(4))


def bfloat16():
    case = mlp()
    calls = [call(each.args[0].bfloat16()) for each in case.calls]
    return Case(case.model.bfloat16(), calls, case.dynamic)


def nested():
    class Model(nn.Module):
        def forward(self, x, batch, repeats, *, pair, mode="sum", gain=0.5, bias=None):
            mixed = x + batch["values"][0] * batch["weight"] if mode == "sum" else x
            return {
                "pair": Pair(mixed * gain, pair.high - pair.low),
                "list": [mixed.repeat(repeats, 1), batch["values"][1], None, 3],
                "size": x.shape[0] * 2,
            }

    def arguments(count, repeats):
        batch = {"values": [torch.randn(count, 3), torch.randn(2)], "weight": torch.randn(3)}
        pair = Pair(torch.randn(2), torch.randn(2))
        return call(torch.randn(count, 3), batch, repeats, pair=pair, mode="sum", gain=0.5, bias=None)

    count = {0: Dim("count")}
    dynamic = {"x": count, "batch": {"values": [count, None], "weight": None}, "repeats": Dim.DYNAMIC}
    dynamic |= {"pair": Pair(None, None), "mode": None, "gain": None, "bias": None}
    return Case(Model(), [arguments(4, 3), arguments(6, 2), arguments(4, 5)], dynamic)


def relations():
    class Model(nn.Module):
        def forward(self, half, whole, even):
            folded = even.view(-1, 2).sum(1) if even.shape[0] % 2 == 0 else even
            return half + whole[1::2], folded

    size = Dim("size", min=3, max=20)
    calls = [call(torch.randn(n), torch.randn(2 * n + 1), torch.randn(m)) for n, m in ((4, 6), (3, 10), (20, 8))]
    return Case(Model(), calls, ({0: size}, {0: 2 * size + 1}, {0: Dim.AUTO}))


def tied():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Embedding(50, 16)
            self.head = nn.Linear(16, 50, bias=False)
            self.head.weight = self.table.weight
            self.part = nn.Parameter(self.table.weight.detach()[3:5].t())

        def forward(self, ids):
            return self.head(self.table(ids)) + torch.tensor([1.5]), self.part

    calls = [call(torch.randint(50, (2, length))) for length in (5, 9)]
    return Case(Model(), calls, ({1: Dim("length")},))


def counter():
    def function(self, x):
        self.total.add_(self.layer(x).sum(0))
        return x * self.scale + self.total

    return of_rows(function, (4, 7, 4, 4))


def cache():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("keys", torch.zeros(2, 2048, 8))
            self.register_buffer("steps", torch.zeros((), dtype=torch.long))

        def forward(self, x, position):
            self.steps.add_(1)
            for layer in range(2):
                keys = self.keys[layer]
                keys.index_copy_(0, position, x)
                x = (x @ keys.t()).softmax(-1) @ keys + x
            return x, self.steps + 0

    return Case(Model(), [call(torch.randn(1, 8), torch.tensor([position])) for position in (0, 1, 2, 2047, 3)])


def writes_input():
    class Model(nn.Module):
        def forward(self, x, y):
            x.mul_(2)
            return x + y

    return Case(Model(), [call(torch.randn(6), torch.randn(6)) for _ in range(3)])


def training_norm():
    def function(self, x):
        return F.batch_norm(x, self.total, self.scale, training=True) + self.total * self.scale

    return of_rows(function, (4, 4, 6))


def library_calls():
    def function(self, x):
        ordered, order = self.layer(x).relu().add(x).sort(-1)
        spread = torch.zeros_like(x).scatter_(1, order, ordered * 2).renorm_(2, 0, 9)
        return torch.linalg.inv(spread.t() @ spread + 40 * torch.eye(8)).tanh(), ordered.cummax(0).values + 1

    return of_rows(function)


def complex_values():
    return of_rows(lambda self, x: (torch.fft.rfft(self.layer(x)) * 2j).abs() + 1)


def random():
    def function(self, x):
        noise = torch.rand_like(x)
        return F.embedding(x[:, 0].long() + 4, self.layer.weight) * noise + torch.empty_like(x).normal_()

    return of_rows(function, (4, 4, 6))


def default_noise():
    return of_rows(lambda self, x: x + torch.randn(x.shape))


def sizes_from_data():
    def function(self, x):
        kept = x[self.layer(x)[:, 0] > 0]
        count = (x > 0).sum().item()
        return self.layer(kept).sort(-1).values * 2, torch.arange(count) * x.max().item()

    return of_rows(function, (4, 9, 16, 16, 2))


def cond():
    def function(self, x):
        by_data = torch.cond(x.sum() > 0, lambda y: self.layer(y), lambda y: y.cos() * self.scale, (x,))
        return torch.cond(x.shape[0] > 5, lambda y: y + 1, lambda y: y * 3, (by_data,))

    signs = [call(torch.rand(count, 8) * sign) for count, sign in ((4, 1), (4, -1), (9, 1), (9, -1), (4, 1))]
    return Case(Program(function), signs, ({0: Dim("rows")},))


def while_loop():
    def function(self, x):
        rounds, grown = torch.while_loop(
            lambda _, y: y.abs().max() < 50,
            lambda count, y: (count + 1, y * (self.scale + 1.5)),
            (torch.tensor(0), x),
        )
        return rounds, grown.add_(1), x * 1

    return Case(Program(function), [*rows(4, 6, 4), call(torch.full((4, 8), 60.0))], ({0: Dim("rows")},))


def map_and_scan():
    def function(self, x):
        mapped = torch._higher_order_ops.map(lambda row, scale: row * scale + 1, x, self.scale)
        return torch._higher_order_ops.scan(lambda last, row: (last * 0.5 + row, last - row), self.scale * 1, mapped)

    return of_rows(function, (4, 7, 4))


def modes():
    def function(self, x):
        with torch.no_grad():
            x = x.sin()
        with torch.autocast("cpu", dtype=torch.bfloat16):
            low = self.layer(x).relu().reshape(-1, 2, 4)
            low = low @ x.view(-1, 4, 2)
            with torch.autocast("cpu", enabled=False):
                exact = x @ self.layer.weight
        return low, exact

    return of_rows(function)


def custom():
    return of_rows(lambda self, x: twice(self.layer(x).relu()) + x)


def custom_write():
    def function(self, x):
        totals = x * 2
        return accumulate(x[0], totals[1]) + accumulate(x[1], self.total), totals, self.total * 1

    return of_rows(function, (4, 7, 4))


def unregistered():
    return of_rows(lambda self, x: only_in_python(x), (4,))


def asserts():
    def function(self, x):
        torch._assert_async(x.abs().max() < 100, "the input is too large")
        return x * 2

    return of_rows(function, (4, 5))


def across_rows():
    return of_rows(lambda self, x: x.softmax(0))


def chain():
    def function(self, x):
        for step in range(25):
            x = (x * 0.5 + step).sin()
        return x

    return Case(Program(function), rows(8, 8))


ALL = (
    mlp,
    large,
    bfloat16,
    nested,
    relations,
    tied,
    counter,
    cache,
    writes_input,
    training_norm,
    library_calls,
    complex_values,
    random,
    default_noise,
    sizes_from_data,
    cond,
    while_loop,
    map_and_scan,
    modes,
    custom,
    custom_write,
    unregistered,
    asserts,
    across_rows,
    chain,
)
