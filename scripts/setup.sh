# shellcheck shell=bash
# Sourced by the other scripts: finds or installs the dependencies, and builds. It writes under build/ and needs no root.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

torch_version=2.14.1
torch_package="libtorch=$torch_version=cpu_mkl*"
[[ $(uname -m) == x86_64 ]] || torch_package="libtorch=$torch_version=cpu_generic*"
packages=(cli11=2.7.2 nlohmann_json=3.12.0 cpp-httplib=0.43.2 ninja ccache)
# These may need conda's libstdc++, which comes with its LibTorch. With another, CMake builds them from source.
compiled_packages=(catch2=3.16.0 libutf8proc=2.11.3)

# The usual wheel is a CUDA build. Of the gigabytes that it depends on, its CPU library needs only these two.
torch_wheels=("torch==$torch_version" nvidia-cuda-runtime==13.0.96 nvidia-cuda-cupti==13.0.85)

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

# install_once INSTALLER FOLDER ARGUMENT...: has INSTALLER make FOLDER, unless it already did with these arguments.
install_once() (
  local folder=$2
  mkdir -p "$(dirname "$folder")"
  exec 9>"$folder.lock"
  flock 9

  # An environment cannot be moved into place, so a stamp, written last, tells a whole one from an interrupted one.
  local stamp=$folder/.installed
  [[ -f $stamp && $(<"$stamp") == "${*:2}" ]] && return
  say "Installing into ${folder#"$root"/}: ${*:3}"
  rm -rf "$folder"
  "$@" >&2 || die "the install failed. Run this command again to retry."
  echo "${*:2}" >"$stamp"
)

make_conda_environment() {
  local conda
  conda=$(find_conda) || die "this needs micromamba, mamba or conda on the PATH. None of them needs root."
  "$conda" create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

make_virtual_environment() {
  python3 -m venv "$1" || die "this needs python3 with its venv module, or else micromamba, mamba or conda on the PATH."
  "$1/bin/python" -m pip install --no-compile "${@:2}"
}

# install_packages FOLDER PACKAGE...: from conda-forge.
install_packages() { install_once make_conda_environment "$@"; }

# install_wheels FOLDER PIP_ARGUMENT...
install_wheels() { install_once make_virtual_environment "$@"; }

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
  LIBTORCH=$(find_own_torch)
  export LIBTORCH
  [[ -z $LIBTORCH ]] || say "Using the LibTorch in $LIBTORCH"

  local wanted=() folder=$root/build/deps
  has_recent_cmake || wanted+=(cmake)
  if [[ $LIBTORCH == "$folder" ]]; then
    : # Installed by an earlier run.
  elif find_conda >/dev/null; then
    [[ -n $LIBTORCH ]] || wanted+=("$torch_package" "${compiled_packages[@]}")
    install_packages "$folder" "${wanted[@]}" "${packages[@]}"
  else
    folder=$root/build/wheels
    type -P ninja >/dev/null || wanted+=(ninja)
    [[ -n $LIBTORCH ]] || wanted+=("${torch_wheels[@]}")
    [[ ${#wanted[@]} -eq 0 ]] || install_wheels "$folder" --no-deps "${wanted[@]}"
    [[ -n $LIBTORCH ]] || LIBTORCH=$(echo "$folder"/lib/python*/site-packages/torch)
  fi
  if has_recent_cmake; then PATH=$PATH:$folder/bin; else PATH=$folder/bin:$PATH; fi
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
