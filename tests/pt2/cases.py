"""Saves a model as torch.export does, and beside it some calls with PyTorch's own results."""

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves


class Call(NamedTuple):
    args: tuple
    kwargs: dict


def call(*args, **kwargs):
    return Call(args, kwargs)


@dataclass
class Case:
    model: torch.nn.Module
    calls: list[Call]  # The first is the one that is exported.
    dynamic: Any = None


def plain(value):
    """A copy that has only what LibTorch's unpickler knows."""
    if isinstance(value, torch.Tensor):
        return value.detach().clone()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(plain(item) for item in value)
    return value


def record(model, each, seed):
    args, kwargs = copy.deepcopy(each)
    torch.manual_seed(seed)
    with torch.no_grad():
        result = model(*args, **kwargs)
    return plain((each.args, each.kwargs, tree_leaves(result), args))


def save(case, folder, name):
    """Writes NAME.pt2 as it is by default, NAME.core.pt2 after run_decompositions(), and the calls of each."""
    first = copy.deepcopy(case.calls[0])
    program = torch.export.export(case.model.eval(), first.args, first.kwargs, dynamic_shapes=case.dynamic)
    forms = {name: program, f"{name}.core": program.run_decompositions()}
    for stem, form in forms.items():
        torch.export.save(form, folder / f"{stem}.pt2")
    for stem in forms:
        # Decompositions may round otherwise, or draw other random numbers.
        model = case.model if stem == name else torch.export.load(folder / f"{stem}.pt2").module()
        torch.save([record(model, each, seed) for seed, each in enumerate(case.calls)], folder / f"{stem}.calls")
