# shellcheck shell=bash
# Sourced by the tests that work outside the checkout. CTest gives them CMAKE, BUILD and TORCH_DIR.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d --suffix ' with a space')
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset LD_LIBRARY_PATH CMAKE_PREFIX_PATH CMAKE_GENERATOR Torch_DIR LIBTORCH

fail() {
  echo "$*" >&2
  exit 1
}

# readme_code LANGUAGE: the README's first block in that language.
readme_code() {
  awk -v fence="\`\`\`$1" '$0 == fence { inside = 1; next } inside && $0 == "```" { exit } inside' "$checkout/README.md"
}

# The README's program prints its statistics.
check_program() {
  local output
  output=$("$1")
  [[ $output == *"calls 1, graph runs 1 "*"compiles 1 "*"fallbacks 0,"* ]] || fail "$1 printed: $output"
}

# check_refusal MESSAGE COMMAND...
check_refusal() {
  local output
  output=$("${@:2}" 2>&1) && fail "this should have failed: ${*:2}"
  [[ $(tr -s ' \n' ' ' <<<"$output") == *"$1"* ]] || fail "'$1' is missing from: $output"
}
