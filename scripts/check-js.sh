#!/usr/bin/env bash
# Lints all JavaScript and TypeScript, and type-checks the mod and the report's script.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The tools go under target/, so that the plugin's own folder has no packages for Claude Code to install.
tools=target/lint
mkdir -p $tools
cp scripts/lint/* $tools
npm install --silent --prefix $tools
PATH=$PWD/$tools/node_modules/.bin:$PATH

# The mod's types are Claude Code's own, which the pinned release writes out when it is asked to.
cargo test --locked -p handoff-tests --test suite -- --include-ignored writes_out_its_types

prettier --print-width 100 --log-level warn --check hooks/mod scripts/lint
eslint --config $tools/eslint.config.js hooks/mod crates/cli/templates crates/tests/node scripts/lint
tsc --project hooks/mod
tsc --noEmit --allowJs --checkJs --strict --target es2022 --lib es2022,dom,dom.iterable crates/cli/templates/report.js
