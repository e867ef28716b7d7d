#!/usr/bin/env bash
# Type-checks the fuzz targets, which are a workspace of their own.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# With the same versions, the dependencies that are already checked serve here too.
cp Cargo.lock fuzz
# Nothing is linked, so naming a library that does not exist saves compiling libFuzzer's C++.
CUSTOM_LIBFUZZER_PATH=unused/libfuzzer.a \
  cargo check --quiet --manifest-path fuzz/Cargo.toml --target-dir "${CARGO_TARGET_DIR:-target}"
