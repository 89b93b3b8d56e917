"""What a call gives or raises, and how that differs from what another did."""

import torch
from torch.utils._pytree import tree_leaves, tree_map

# Relative to the largest magnitude in a tensor: whole_model of src/ir/tolerance.h.
TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def is_plain(value):
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested


def fresh(values):
    """Copies that are laid out as the originals, and share storage where those do."""
    storages = {}

    def copy(value):
        if not is_plain(value) or value.is_conj() or value.is_neg() or value.is_quantized or value.is_meta:
            return value
        storage = value.untyped_storage()
        if storage._cdata not in storages:
            storages[storage._cdata] = storage.clone()
        return torch.empty(0, dtype=value.dtype).set_(
            storages[storage._cdata], value.storage_offset(), value.shape, value.stride()
        )

    return tree_map(copy, values)


def outcome(function, args, kwargs):
    """The leaves of the result, and of the arguments afterwards. Or else the error."""
    args, kwargs = fresh((args, kwargs))
    torch.manual_seed(0)
    try:
        return tree_leaves((function(*args, **kwargs), args, kwargs))
    except Exception as error:  # noqa: BLE001
        return error


def value_difference(actual, expected):
    if not (expected.is_floating_point() or expected.is_complex()):
        return None if torch.equal(actual, expected) else "the values differ"
    tolerance = TOLERANCES.get(expected.real.dtype if expected.is_complex() else expected.dtype, 0)
    actual, expected = (
        tensor.to(torch.complex128 if expected.is_complex() else torch.float64) for tensor in (actual, expected)
    )
    scale = expected.abs().nan_to_num(0, 0, 0).max().item()
    if torch.allclose(actual, expected, 0, tolerance * scale, equal_nan=True):
        return None
    worst = (
        (actual - expected)
        .abs()
        .nan_to_num(torch.inf)
        .masked_fill(actual.isnan() & expected.isnan() | (actual == expected), 0)
        .argmax()
    )
    return f"{actual.flatten()[worst].item()} for {expected.flatten()[worst].item()}, beside {scale}"


def leaf_difference(actual, expected, has_values):
    if not isinstance(expected, torch.Tensor):
        if isinstance(expected, bool | int | float):
            return value_difference(torch.tensor(actual), torch.tensor(expected))
        return None
    if (actual.dtype, actual.shape, actual.layout) != (expected.dtype, expected.shape, expected.layout):
        return f"{actual.dtype}{list(actual.shape)} for {expected.dtype}{list(expected.shape)}"
    if expected.numel() == 0 or expected.is_meta:
        return None
    if is_plain(expected) and actual.stride() != expected.stride():
        return f"the strides {actual.stride()} for {expected.stride()}, with sizes {list(expected.shape)}"
    return value_difference(actual.to_dense(), expected.to_dense()) if has_values else None


def widened(values):
    """With f64 in place of every other real dtype."""

    def widen(value):
        if isinstance(value, torch.dtype):
            return torch.float64 if value.is_floating_point else value
        return value.double() if is_plain(value) and value.is_floating_point() else value

    return tree_map(widen, values)


def is_as_accurate(actual, expected, exact):
    """Where terms cancel, eager's result is noise too. Then wick's may be up to twice as far from that in f64."""
    if any(isinstance(each, Exception) for each in (actual, expected, exact)) or len(exact) != len(expected):
        return False
    for ours, theirs, right in zip(actual, expected, exact, strict=True):
        if leaf_difference(ours, theirs, has_values=True) is None:
            continue
        if leaf_difference(ours, theirs, has_values=False) or not (is_plain(theirs) and theirs.is_floating_point()):
            return False
        if not (ours - right).abs().max() <= 2 * (theirs - right).abs().max() < torch.inf:
            return False
    return True


def difference(actual, expected, has_values=True):
    """None if they agree."""
    if isinstance(actual, Exception) or isinstance(expected, Exception):
        is_same = type(actual) is type(expected)
        return None if is_same else f"{actual!r:.150} for {expected!r:.150}"
    if len(actual) != len(expected):
        return f"{len(actual)} results for {len(expected)}"
    return next(filter(None, (leaf_difference(*pair, has_values) for pair in zip(actual, expected, strict=True))), None)
