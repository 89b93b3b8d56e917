#!/usr/bin/env bash
# Usage: check_archive.sh CPACK LIBRARY_THAT_CLAIMS_2_12_1 HAS_TOOLS
# Unpacks CPack's archive somewhere else, and builds and runs the README's code against it.
source "$(dirname "$0")/outside.sh"

"$1" --config "$BUILD/CPackConfig.cmake" -B packed
mkdir prefix app
tar -xzf packed/wick-*.tar.gz --strip-components=1 -C prefix
if [[ $3 == 1 ]]; then prefix/bin/wick-bench --version; fi

readme_code cpp >app/main.cpp
printf 'cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\n%s\n' "$(readme_code cmake)" >app/CMakeLists.txt
"$CMAKE" -S app -B out -DCMAKE_PREFIX_PATH="$PWD/prefix"
"$CMAKE" --build out
check_program out/app

mkdir -p old/lib old/share/cmake/Torch
touch old/lib/libtorch_cpu.so old/share/cmake/Torch/TorchConfig.cmake
echo 'set(PACKAGE_VERSION "2.12.1")' >old/share/cmake/Torch/TorchConfigVersion.cmake
check_refusal "old/lib is 2.12.1" "$CMAKE" -S app -B old-app -DCMAKE_PREFIX_PATH="$PWD/prefix;$PWD/old"
check_refusal "old/lib is 2.12.1" "$CMAKE" -S "$checkout" -B old-wick -DCMAKE_PREFIX_PATH="$PWD/old/share/cmake"
cp "$2" old/release.so
check_refusal "has loaded LibTorch 2.12.1" env LD_PRELOAD=old/release.so out/app
