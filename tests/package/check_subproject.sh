#!/usr/bin/env bash
# Usage: check_subproject.sh add_subdirectory|FetchContent configure|run CMAKE_OPTION...
# Makes wick part of another project. `run` also builds it all, and runs the README's program.
source "$(dirname "$0")/outside.sh"

cp -r "$checkout/tests/package/host" .
readme_code cpp >host/main.cpp
mkdir wick
cp -r "$checkout"/{CMakeLists.txt,README.md,cmake,docs,include,src} wick

options=(-DTorch_DIR="$TORCH_DIR" "${@:3}")
if [[ $1 == FetchContent ]]; then
  git -C wick init --quiet --initial-branch main
  git -C wick add .
  git -C wick -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet --message wick
  options+=(-DWICK_URL="file://$PWD/wick")
else
  mv wick host
fi
"$CMAKE" -S host -B out "${options[@]}" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
grep -q -e '-ffast-math.*-fno-fast-math.*wick_compiler' out/compile_commands.json ||
  fail "the host's -ffast-math reaches wick"
[[ $2 == run ]] || exit 0
"$CMAKE" --build out --parallel "$(nproc)"
check_program out/app
