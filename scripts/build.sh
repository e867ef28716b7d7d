#!/usr/bin/env bash
# Builds the binaries for this machine and prints the folder that holds them.
# The tests set AUTO_HANDOFF_PROFILE=dev, which builds incrementally and leaves them large and slow.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target_dir=${CARGO_TARGET_DIR:-$PWD/target}

if [[ ${AUTO_HANDOFF_PROFILE:-release} == dev ]]; then
  # With no optimization at all, a hook misses its deadlines on a busy machine.
  cargo build --locked --target-dir "$target_dir" -p handoff -p handoff-hooks \
    --config "profile.dev.package.handoff-core.opt-level=${AUTO_HANDOFF_OPT_LEVEL:-1}" >&2
  cd "$target_dir/debug"
  pwd
  exit
fi

host=$(rustc -vV | sed -n 's/^host: //p')

# Loading shared libraries is a third of a hook's time. Not every Linux has the static C library, so try it first.
static_flags=(-C target-feature=+crt-static -C relocation-model=static)
mkdir -p "$target_dir"
if [[ $host == *-linux-* ]] &&
  echo 'fn main() {}' | rustc "${static_flags[@]}" -o "$target_dir/static-probe" - 2>/dev/null; then
  export RUSTFLAGS="${RUSTFLAGS:-} ${static_flags[*]}"
fi
# Folding identical functions keeps the plugin within its size. Not every linker can do that.
fold_flags=(-C "link-arg=-Wl,--icf=all")
if [[ $host == *-linux-* ]] &&
  echo 'fn main() {}' | rustc "${fold_flags[@]}" -o "$target_dir/static-probe" - 2>/dev/null; then
  export RUSTFLAGS="${RUSTFLAGS:-} ${fold_flags[*]}"
fi
# A panic aborts, so the tables for unwinding the stack are never read. Other systems require them.
if [[ $host == *-linux-* ]]; then
  export RUSTFLAGS="${RUSTFLAGS:-} -C force-unwind-tables=no"
  export CFLAGS="${CFLAGS:-} -fno-asynchronous-unwind-tables"
fi
# So that Windows needs no Visual C++ runtime.
[[ $host != *-windows-* ]] || export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static"

# Naming the target keeps those flags away from the compiler's own plugins.
cargo build --release --locked --target "$host" --target-dir "$target_dir" -p handoff -p handoff-hooks >&2
cd "$target_dir/$host/release"
pwd
