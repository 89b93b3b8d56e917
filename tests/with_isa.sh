#!/usr/bin/env bash
# Usage: with_isa.sh avx2|avx512|none COMMAND...
# Runs COMMAND under that WICK_ISA. Exits with 77, which CTest counts as a skip, if the CPU lacks the instructions.
set -euo pipefail

export WICK_ISA=$1
export WICK_VALIDATE_ASM=1 # So that AVX-512 code is at least assembled and checked on a CPU that cannot run it.
shift

case $WICK_ISA in
  avx2) features=(avx2 fma) ;;
  avx512) features=(avx512f avx512bw avx512dq avx512vl) ;;
  *) features=() ;;
esac

for feature in "${features[@]}"; do
  if ! grep -qw "$feature" /proc/cpuinfo; then
    echo "Skipped: this CPU lacks $feature."
    exit 77
  fi
done
exec "$@"
