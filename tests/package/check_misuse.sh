#!/usr/bin/env bash
# Usage: check_misuse.sh COMPILER FLAG...
# What cannot work fails with one sentence that says why.
set -euo pipefail
errors=$("$@" -std=c++20 -fsyntax-only -x c++ "$(dirname "$0")/misuse.cpp.in" 2>&1 | grep 'error' || true)
echo "$errors"
for sentence in 'has no forward(), so' 'that takes these arguments' 'wick::load takes a file'; do
  grep -qF "$sentence" <<<"$errors"
done
[[ $(wc -l <<<"$errors") -eq 3 ]]
