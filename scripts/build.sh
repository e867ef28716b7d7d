#!/usr/bin/env bash
# Builds the binaries for this machine and prints the folder that holds them.
# The tests set AUTO_HANDOFF_PROFILE=dev, which builds incrementally and leaves them large and slow.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target_dir=${CARGO_TARGET_DIR:-$PWD/target}

if [[ ${AUTO_HANDOFF_PROFILE:-release} == dev ]]; then
  # With no optimization at all, a hook misses its deadlines on a busy machine.
  optimized=()
  for crate in base shell rules session memory board agents search core; do
    optimized+=(--config "profile.dev.package.handoff-$crate.opt-level=${AUTO_HANDOFF_OPT_LEVEL:-1}")
  done
  cargo build --locked --target-dir "$target_dir" -p handoff -p handoff-hooks "${optimized[@]}" >&2
  cd "$target_dir/debug"
  pwd
  exit
fi

host=$(rustc -vV | sed -n 's/^host: //p')

# Adds these flags if the compiler and the linker here take them.
try_flags() {
  if echo 'fn main() {}' | rustc "$@" -o "$target_dir/static-probe" - 2>/dev/null; then
    export RUSTFLAGS="${RUSTFLAGS:-} $*"
  fi
}

mkdir -p "$target_dir"
if [[ $host == *-linux-* ]]; then
  # Loading shared libraries is a third of a hook's time.
  try_flags -C target-feature=+crt-static -C relocation-model=static
  # Folding identical functions keeps the plugin within its size.
  try_flags -C link-arg=-Wl,--icf=all
fi
# So does inlining less than usual, which the benchmark does not notice.
try_flags -C llvm-args=-inlinehint-threshold=200 -C llvm-args=-inlinedefault-threshold=140
# A panic aborts, so the tables for unwinding the stack are never read. Other systems require them.
if [[ $host == *-linux-* ]]; then
  export RUSTFLAGS="${RUSTFLAGS:-} -C force-unwind-tables=no"
  export CFLAGS="${CFLAGS:-} -fno-asynchronous-unwind-tables"
  # Link-time optimization brings them back with the standard library.
  try_flags -C link-arg=-wrapper -C link-arg=scripts/strip-unwinding.sh
fi
# So that Windows needs no Visual C++ runtime.
[[ $host != *-windows-* ]] || export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static"

# Naming the target keeps those flags away from the compiler's own plugins.
cargo build --release --locked --target "$host" --target-dir "$target_dir" -p handoff -p handoff-hooks >&2
cd "$target_dir/$host/release"
pwd
