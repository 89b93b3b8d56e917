"""Runs PyTorch's own operator samples through wick, and prints what compiles, what falls back and what differs."""

import argparse
import itertools
import random
import sys
import warnings
from collections import Counter
from dataclasses import dataclass, field

import torch
import wick
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_map

from apart import run_apart
from outcomes import difference, is_as_accurate, is_plain, outcome, widened

DTYPES = {
    "f32": torch.float32,
    "f64": torch.float64,
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "i64": torch.int64,
    "bool": torch.bool,
}
# Their elements are whatever the memory held.
UNWRITTEN = (
    "empty",
    "new_empty",
    "empty_like",
    "empty_strided",
    "new_empty_strided",
    "empty_permuted",
    "resize_",
    "resize_as_",
)
COMPILED_SHARE = 0.8  # Of an operator's samples. Nearly each has some that are empty or otherwise odd.


@dataclass
class Tally:
    samples: int = 0
    compiled: int = 0
    calls: int = 0
    causes: Counter = field(default_factory=Counter)
    differences: list = field(default_factory=list)


def name_of(op):
    return f"{op.name}.{op.variant_test_name}" if op.variant_test_name else op.name


def describe(args, kwargs):
    return tree_map(lambda x: f"{x.dtype}{list(x.shape)}" if is_plain(x) else x, (args, kwargs))


def compare(op, function, fast, sample, tally):
    """Returns whether the call was compiled, or None if eager refuses it."""
    args, kwargs = (sample.input, *sample.args), sample.kwargs
    expected, before = outcome(function, args, kwargs), fast.stats()
    actual, after = outcome(fast, args, kwargs), fast.stats()
    tally.calls += 1
    has_values = op.name not in UNWRITTEN
    problem = difference(actual, expected, has_values)
    if problem and is_as_accurate(actual, expected, outcome(function, *widened((args, kwargs)))):
        problem = None
    if problem and not difference(outcome(function, args, kwargs), expected, has_values):  # Unless eager is erratic.
        tally.differences.append(f"{describe(args, kwargs)}: {problem}")
    is_whole = (after.fallback_ops, after.reference_runs) == (before.fallback_ops, before.reference_runs)
    return None if isinstance(expected, Exception) else is_whole


def try_operator(op, dtype, most_samples):
    tally = Tally()
    torch.manual_seed(0)
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype), most_samples))
    for sample in samples:
        fast = wick.compile(op.op)
        is_compiled = compare(op, op.op, fast, sample, tally)
        tally.samples += is_compiled is not None
        tally.compiled += bool(is_compiled)
        if is_compiled is False:
            report = fast.explain()
            tally.causes.update(event.what for event in (report.fallbacks or report.notes)[:1])
    if tally.compiled == 0:
        samples = samples[:3]
    for function in filter(None, (op.op, op.inplace_variant)):
        for sample in samples:
            symbolic = wick.compile(function, dynamic="always")
            compare(op, function, symbolic, sample, tally)
            try:
                gapped = sample.noncontiguous()
            except RuntimeError:  # Such as a sparse one.
                continue
            compare(op, function, symbolic, gapped, tally)
    if dtype == torch.float32 and op.error_inputs_func:
        for error in op.error_inputs("cpu"):
            compare(op, op.op, wick.compile(op.op), error.sample_input, tally)
    return tally


def run_dtype(label, operators, args):
    """Returns how many calls differ."""
    dtype = DTYPES[label]
    supported = [op for op in operators if dtype in op.supported_dtypes("cpu")]
    tallies = {}
    for op, tally in run_apart(lambda op: try_operator(op, dtype, args.samples), supported):
        tallies[name_of(op)] = tally or Tally(differences=["the process died"])
        for problem in tallies[name_of(op)].differences[:2]:
            print(f"DIFFERS {label} {name_of(op)}: {problem:.600}", flush=True)
    tried = {name: tally for name, tally in sorted(tallies.items()) if tally.samples}
    left = {name: tally for name, tally in tried.items() if tally.compiled < COMPILED_SHARE * tally.samples}
    for name, tally in left.items() if args.verbose else ():
        causes = "; ".join(cause for cause, _ in tally.causes.most_common(2))
        print(f"falls back {label} {name} ({tally.compiled} of {tally.samples} compile): {causes}")
    differing = sum(len(tally.differences) for tally in tallies.values())
    calls = sum(tally.calls for tally in tallies.values())
    print(
        f"{label}: {len(tried) - len(left)} of {len(tried)} operators compile; {differing} of {calls} calls differ",
        flush=True,
    )
    return differing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of operators, as OpInfo has them (default: all)")
    parser.add_argument("--dtype", choices=DTYPES, action="append")
    parser.add_argument("--samples", type=int, default=60, help="the most for each operator and dtype")
    parser.add_argument(
        "--slice", type=int, metavar="COUNT", help="so many operators for each dtype, drawn by a fixed seed"
    )
    parser.add_argument("--verbose", action="store_true", help="list the operators that fall back, and why")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    wick.compile(torch.neg)(torch.ones(1))  # So that each process starts with the tracer installed.
    operators = [op for op in op_db if not args.names or op.name in args.names or name_of(op) in args.names]
    if not operators:
        parser.error("OpInfo has no such operator")
    differing = 0
    for label in args.dtype or DTYPES:
        chosen = random.Random(label).sample(operators, min(args.slice, len(operators))) if args.slice else operators
        differing += run_dtype(label, chosen, args)
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
