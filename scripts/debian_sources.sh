#!/usr/bin/env bash
# Usage: scripts/debian_sources.sh FOLDER
# Unpacks other libraries' sources from the machine's Debian mirror, for machines that cannot reach GitHub. CMake
# downloads whatever is not in FOLDER. Only files of Debian's stable releases belong here: testing drops old versions.
set -euo pipefail

# shellcheck disable=SC2016 # apt expands it.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 2>/dev/null | grep '/debian/$' | sed -n 1p) || exit 0
mkdir -p "$1"
cd "$1"
exec 9>.lock
flock 9

# unpack NAME-VERSION FILE SHA256 [LEADING_FOLDERS]
unpack() {
  [[ ! -d $1 ]] || return 0
  echo "==> Fetching $1" >&2
  rm -rf .partial
  mkdir -p .partial/files
  # apt's own downloader needs no root, and knows the machine's proxies.
  if /usr/lib/apt/apt-helper -qq -o APT::Sandbox::User="$(id -un)" \
    download-file "${mirror}pool/main/$2" "$PWD/.partial/archive" "SHA256:$3" >&2; then
    tar -xf .partial/archive --no-same-owner --strip-components="${4:-1}" -C .partial/files
    mv .partial/files "$1"
  fi
  rm -rf .partial
}

unpack abseil-20240722.0 a/abseil/abseil_20240722.0.orig.tar.gz \
  df6d1f5ef540725f3851201176a60486aab332410788465c9877910bb471c34a
unpack asmjit-5b5b0b3 a/asmjit/asmjit_0.0~git20221210.5b5b0b3.orig.tar.xz \
  c05b9b913f3be6f22d1452cfa6a7f87372090242cc9526685d02880277b7641f
unpack Catch2-3.7.1 c/catch2/catch2_3.7.1.orig.tar.gz \
  c991b247a1a0d7bb9c39aa35faf0fe9e19764213f28ffba3109388e62ee0269c
unpack CLI11-2.4.1 c/cli11/cli11_2.4.1+ds.orig.tar.xz \
  0b8fbf2398875f15f30a675c7f412123a2aaa38df2863e991de72004fd5f1292
unpack cpuinfo-39ea79a c/cpuinfo/cpuinfo_0.0~git20250327.39ea79a.orig.tar.xz \
  2a10028948f7f0663c56cc34405484391ee3d7ccdf09fe51d73897937b99d9d4
unpack fmt-10.1.1 f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz \
  7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17
unpack json-3.11.3 n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz \
  0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406
unpack libbacktrace-d0f5e95 libb/libbacktrace/libbacktrace_0.1.orig.tar.gz \
  d78bfa7322c4171c057dd34e51a52e1863e43b5af29934b4e711482a54bb0b1b 0
unpack libdeflate-1.23 libd/libdeflate/libdeflate_1.23.orig.tar.gz \
  1ab18349b9fb0ce8a0ca4116bded725be7dcbfa709e19f6f983d99df1fb8b25f
unpack libunwind-1.8.1 libu/libunwind/libunwind_1.8.1.orig.tar.gz \
  ddf0e32dd5fafe5283198d37e4bf9decf7ba1770b6e7e006c33e6df79e6a6157
unpack spdlog-1.15.2 s/spdlog/spdlog_1.15.2+ds.orig.tar.xz \
  47c34d1efd947b6b81fe514dc772a8fb7c3a781050f7b19c09099575c16f6d5f
unpack utf8proc-2.9.0 u/utf8proc/utf8proc_2.9.0.orig.tar.gz \
  18c1626e9fc5a2e192311e36b3010bfc698078f692888940f1fa150547abb0c1
unpack yyjson-0.10.0 y/yyjson/yyjson_0.10.0+ds.orig.tar.xz \
  ae6fde69a193e10afab426ef13f113d6903446405f9db9ee98bfb572bd6c961a
