#!/usr/bin/env bash
# Installs what the tests need, and runs them. Its arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# A shell that was open while rustup installed Rust does not know it yet.
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
if ! command -v cargo >/dev/null; then
  echo "test.sh: there is no cargo. Install Rust from https://rustup.rs and run this again." >&2
  exit 1
fi

scripts/install-tools.sh
# The tests build the plugin with no network.
cargo fetch --locked
exec cargo test --locked "$@"
