"""Runs small models of many architectures through wick, and prints what compiles, what falls back and what differs."""

import argparse
import random
import sys
import warnings

import torch
import transformers
import wick

from apart import run_apart
from outcomes import difference, outcome
from zoo import ZOO


def try_model(name):
    """Returns what differs, and what falls back."""
    torch.manual_seed(0)
    model, args, kwargs = ZOO[name]()
    for module in model.eval().modules():  # Fresh statistics would make each batch norm do nothing.
        if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
            module.running_mean.normal_(0, 0.1)
            module.running_var.uniform_(0.5, 1.5)
    expected = outcome(model, args, kwargs)
    if isinstance(expected, Exception):
        return [f"eager raises {expected!r:.300}"], []
    problems, causes = [], set()
    for options in ({"freeze_weights": True}, {"dynamic": "always"}):
        fast = wick.compile(model, **options)
        problems += filter(None, (difference(outcome(fast, args, kwargs), expected) for _ in range(2)))
        causes.update(event.what for event in fast.explain().fallbacks)
        if fast.stats().reference_runs:
            causes.update(event.what for event in fast.explain().notes)
            causes.add("a graph ran on the reference backend")
    return problems, sorted(causes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(ZOO)} (default: all)")
    parser.add_argument("--slice", type=int, metavar="COUNT", help="so many models, drawn by a fixed seed")
    args = parser.parse_args()
    if unknown := set(args.names) - set(ZOO):
        parser.error(f"no model is named {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    names = args.names or list(ZOO)
    if args.slice:
        names = random.Random(0).sample(names, min(args.slice, len(names)))
    whole = differing = 0
    for name, result in run_apart(try_model, names):
        problems, causes = result or (["the process died"], [])
        whole += not (causes or problems)
        differing += bool(problems)
        verdict = (
            f"DIFFERS: {problems[0]}" if problems else f"falls back: {'; '.join(causes)}" if causes else "compiles"
        )
        print(name, verdict, flush=True)
    print(f"{whole} of {len(names)} models compile with no fallback; {differing} differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
