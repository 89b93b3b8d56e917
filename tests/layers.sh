#!/usr/bin/env bash
# Usage: layers.sh ROOT
# Holds the includes of src to the table in docs/architecture.md, where a folder may name only folders below it.
set -euo pipefail
cd "$1"
failed=0
fail() {
  echo "$1"
  failed=1
}
included_by() { cat "src/$1"/* | { grep -oP "^#include $2" || true; } | sort -u | xargs; }

above=" "
may_use_libtorch=true
while IFS='|' read -r _ name _ allowed _; do
  if [[ $name == *"No LibTorch"* ]]; then
    may_use_libtorch=false
    continue
  fi
  folder=${name//[\` ]/}
  above+="$folder "
  allowed=$(tr -d , <<<"$allowed" | xargs -n 1 | sort | xargs)
  actual=$(included_by "$folder" "\"\K(?!$folder/)[^/\"]+")
  [[ $actual == "$allowed" ]] || fail "src/$folder includes '$actual', but the table has '$allowed'."
  for other in $allowed; do
    [[ $above != *" $other "* ]] || fail "src/$folder includes $other, which is above it."
  done
  $may_use_libtorch || [[ -z $(included_by "$folder" '<\K(ATen|c10|torch|wick)/') ]] || fail "src/$folder includes LibTorch."
  [[ $folder == target || -z $(included_by "$folder" '<\Kcpu(info|id)') ]] || fail "src/$folder asks the CPU what it has."
done < <(sed -n '/^| Folder | Job | Includes |/,/^$/p' docs/architecture.md | tail -n +3 | grep .)

for path in src/*; do
  [[ $above == *" ${path#src/} "* ]] || fail "$path is not in the table."
done
exit $failed
