#!/usr/bin/env bash
# Usage: check_consumer.sh CMAKE BUILD_DIR HAS_TOOLS
# Installs wick, then builds and runs a program outside the checkout that knows only the install prefix.
set -euo pipefail

cmake=$1 build=$2 has_tools=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset LD_LIBRARY_PATH CMAKE_PREFIX_PATH CMAKE_GENERATOR Torch_DIR LIBTORCH

"$cmake" --install "$build" --prefix "$scratch/prefix"
cp -r "$(dirname "$0")/consumer" "$scratch/source"
"$cmake" -S "$scratch/source" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/prefix"
"$cmake" --build "$scratch/build"
"$scratch/build/consumer"
if [[ $has_tools == 1 ]]; then "$scratch/prefix/bin/wick-bench" --version; fi
