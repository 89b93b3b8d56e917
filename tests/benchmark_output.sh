#!/usr/bin/env bash
# Usage: benchmark_output.sh WICK_BENCHMARK
# Its --json never replaces an exported model or its inputs, under any name.
set -euo pipefail
source "$(dirname "$0")/package/outside.sh"

mkdir exported
echo kept | tee exported/model.pt >exported/model.inputs
ln -s exported/model.pt soft.json
ln exported/model.inputs hard.json
for output in exported/model.pt soft.json hard.json; do
  check_refusal "--json would overwrite" "$1" --exported exported --json "$output"
  [[ $(<"$output") == kept ]] || fail "$output was overwritten"
done
