# shellcheck shell=bash
# Sourced by the other scripts: finds or installs the dependencies, and builds. It writes under build/ and needs no root.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

torch_package='libtorch=2.14.1=cpu_mkl*'
[[ $(uname -m) == x86_64 ]] || torch_package='libtorch=2.14.1=cpu_generic*'
packages=(
  libabseil=20260526.0 spdlog=1.17.0 cpptrace=1.0.4
  catch2=3.16.0 cli11=2.7.2 nlohmann_json=3.12.0 libutf8proc=2.11.3 cpp-httplib=0.43.2
  ninja ccache
)

say() { echo "==> $*" >&2; }

die() {
  echo "error: $*" >&2
  exit 1
}

# A script's usage is the comment at its top.
show_usage_on_help() {
  if [[ ${1:-} == -h || ${1:-} == --help ]]; then
    sed -n '2,/^[^#]/s/^# //p' "$0"
    exit
  fi
}

find_conda() {
  type -P micromamba || type -P mamba || type -P conda
}

# install_packages FOLDER PACKAGE...: makes FOLDER a conda-forge environment, unless it already is that one.
install_packages() (
  local folder=$1 conda
  shift
  mkdir -p "$(dirname "$folder")"
  exec 9>"$folder.lock"
  flock 9

  # An environment cannot be moved into place, so a stamp, written last, tells a whole one from an interrupted one.
  local stamp=$folder/.installed
  [[ -f $stamp && $(<"$stamp") == "$folder $*" ]] && return
  conda=$(find_conda) || die "installing $* needs micromamba, mamba or conda on the PATH.
Install one of them (none needs root), or bring your own libraries as docs/building.md describes."

  say "Installing into ${folder#"$root"/}: $*"
  rm -rf "$folder"
  "$conda" create --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 ||
    die "the install failed. Run this command again to retry."
  echo "$folder $*" >"$stamp"
)

# Prints the prefix of the LibTorch that the environment names, if it names one.
find_own_torch() {
  local config=share/cmake/Torch/TorchConfig.cmake prefix prefixes
  if [[ -n ${LIBTORCH:-} ]]; then
    [[ -f $LIBTORCH/$config ]] || die "LIBTORCH is $LIBTORCH, which has no $config."
    prefixes=("$LIBTORCH")
  elif [[ -n ${Torch_DIR:-} ]]; then
    [[ -f $Torch_DIR/TorchConfig.cmake ]] || die "Torch_DIR is $Torch_DIR, which has no TorchConfig.cmake."
    prefixes=("$Torch_DIR/../../..")
  else
    IFS=':;' read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  fi
  for prefix in "${prefixes[@]}"; do
    prefix=${prefix%/share/cmake} # As torch.utils.cmake_prefix_path gives it.
    if [[ -f $prefix/$config ]]; then
      realpath "$prefix"
      return
    fi
  done
}

has_recent_cmake() {
  local version
  version=$(cmake --version 2>/dev/null | awk 'NR == 1 { print $3 }') || return
  printf '3.25\n%s\n' "$version" | sort --version-sort --check=quiet
}

# Exports LIBTORCH, which the presets read, and puts the build tools on the PATH.
provide_dependencies() {
  type -P "${CXX:-c++}" >/dev/null || die "no C++ compiler found. wick needs GCC 12 or later; name it in CXX."
  local wanted=("${packages[@]}")
  has_recent_cmake || wanted+=(cmake)

  LIBTORCH=$(find_own_torch)
  export LIBTORCH
  if [[ -z $LIBTORCH ]]; then
    install_packages "$root/build/deps" "$torch_package" "${wanted[@]}"
  elif [[ $LIBTORCH != "$root/build/deps" ]] && find_conda >/dev/null; then
    say "Using the LibTorch in $LIBTORCH"
    install_packages "$root/build/deps" "${wanted[@]}"
  else
    say "Using the LibTorch in $LIBTORCH, and the other libraries that CMake finds"
  fi
  if has_recent_cmake; then PATH=$PATH:$root/build/deps/bin; else PATH=$root/build/deps/bin:$PATH; fi
}

# configure PRESET FOLDER [CMAKE_OPTION...]
configure() {
  local preset=$1 folder=$2 fresh=()
  shift 2
  # CMake would go on using the libraries that it found first.
  grep -qsxF "Torch_DIR:PATH=${LIBTORCH:-$root/build/deps}/share/cmake/Torch" "$folder/CMakeCache.txt" || fresh=(--fresh)
  say "Configuring ${folder#"$root"/}"
  cmake -S "$root" --preset "$preset" -B "$folder" "${fresh[@]}" "$@" >&2
}

# Compiling a file that includes LibTorch takes up to 2 GiB.
job_count() {
  local by_memory cores
  by_memory=$(awk '/^MemTotal/ { print int($2 / 2 / 1024 / 1024 + 0.5) }' /proc/meminfo)
  cores=$(nproc)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((by_memory < 1 ? 1 : by_memory < cores ? by_memory : cores))}"
}

# build PRESET TARGET...
build() {
  local preset=$1
  shift
  say "Building $*"
  cmake --build "$root/build/$preset" --parallel "$(job_count)" --target "$@" >&2
}
