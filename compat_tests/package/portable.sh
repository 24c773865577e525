#!/usr/bin/env bash
# Usage: portable.sh GLIBC_VERSION FILE...
# Fails if a file needs a later glibc or any other library, or holds a search path.
set -euo pipefail
export LC_ALL=C

oldest=$1
for file in "${@:2}"; do
  dynamic=$(readelf --dynamic "$file")
  if grep -E '\((NEEDED|RPATH|RUNPATH)\)' <<<"$dynamic" | grep -vE '\[(ld-linux|lib(c|m|dl|rt|pthread)\.so)'; then
    echo "$file must not depend on these"
    exit 1
  fi
  # A version that is no number, such as GLIBC_ABI_DT_RELR, sorts last.
  newest=$(readelf --version-info "$file" | sed -n 's/.*Name: GLIBC_\([^ ]*\).*/\1/p' | sort -V | tail -1)
  echo "$(basename "$file") needs glibc $newest"
  if ! printf '%s\n' "${newest:?}" "$oldest" | sort -VC; then
    echo "That is later than $oldest"
    exit 1
  fi
done
