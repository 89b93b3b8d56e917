#!/usr/bin/env bash
# Usage: check_exports.sh NM READELF LIBRARY
# Checks that libwick can share a process with anything: LibTorch, for one, embeds another asmjit.
set -euo pipefail

nm=$1 readelf=$2 library=$3

fail() {
  echo "$library: $*" >&2
  exit 1
}

exported=$("$nm" --dynamic --defined-only --demangle "$library" | cut -d ' ' -f 3-)
grep -q '^wick::graph_break()' <<<"$exported" || fail "does not export wick::graph_break"
grep -q '^typeinfo for wick::Error' <<<"$exported" || fail "does not export the type of wick::Error"
if grep -Ev '^((typeinfo|typeinfo name|vtable) for )?wick::' <<<"$exported"; then
  fail "exports the symbols above, which are not wick's"
fi
if "$nm" --dynamic --demangle "$library" | grep -E 'absl|asmjit|cpuinfo|backtrace_|unw_|_UL?x86|spdlog|fmt::|GOMP_|__kmpc_'; then
  fail "shares the symbols above with the process"
fi
grep -q ' U _Unwind_Resume' <<<"$("$nm" --dynamic "$library")" || fail "unwinds exceptions by itself"
if "$readelf" --dynamic "$library" | grep NEEDED |
  grep -Ev '\[(ld-linux.*|lib(torch_cpu|c10|stdc\+\+|gcc_s|c|m|dl|rt|pthread|[a-z]+san))\.so'; then
  fail "needs the libraries above, which a host may lack"
fi
grep -q NODELETE <<<"$("$readelf" --dynamic "$library")" || fail "is not linked with -z nodelete"
