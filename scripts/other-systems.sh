#!/usr/bin/env bash
# On Debian for x86-64, builds the release for another system, and runs scripts/smoke.sh on it where
# that can be done. It installs what it needs, and needs micromamba for a Rust with other targets.
#
#   other-systems.sh windows   builds with MinGW, and runs under Wine, with the crates' own tests
#   other-systems.sh arm       builds for Linux on Arm, and runs under qemu
#   other-systems.sh macos     only links, for both processors
#
# The archives go to target/other-systems/dist.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
work=$PWD/target/other-systems
rust_version=1.94.0
export CARGO_TARGET_DIR=$work/target

install_rust() {
  local packages=(rust rust-src rust-std-{x86_64,aarch64}-{unknown-linux-gnu,apple-darwin})
  [[ -e $work/rust/bin/cargo ]] ||
    micromamba create --yes --quiet --no-deps --prefix "$work/rust" --channel conda-forge "${packages[@]/%/=$rust_version}"
  PATH=$work/rust/bin:$PATH
}

# Usage: pack TARGET. It leaves the unpacked archive in $work/TARGET/auto-handoff.
pack() {
  local archive
  archive=$(CARGO_BUILD_TARGET=$1 scripts/release.sh pack "$work/dist")
  rm -rf "${work:?}/$1"
  mkdir "$work/$1"
  tar -xzf "$archive" -C "$work/$1"
  wc -c "$archive"
}

windows() {
  local target=x86_64-pc-windows-gnu libraries=$work/rust/lib/rustlib
  scripts/install-tools.sh wine:wine /usr/lib/wine/wine64:wine64 x86_64-w64-mingw32-gcc:gcc-mingw-w64-x86-64-win32
  # conda-forge has no standard library for this target, so it is built, with its two start-up files.
  export RUSTC_BOOTSTRAP=1 AUTO_HANDOFF_BUILD="cargo build -Zbuild-std=std,panic_abort"
  mkdir -p "$libraries/$target/lib"
  for name in rsbegin rsend; do
    rustc --target $target --emit obj -o "$libraries/$target/lib/$name.o" "$libraries/src/rust/library/rtstartup/$name.rs"
  done
  pack $target

  export WINEPREFIX=$work/wine WINEDEBUG=-all
  # Wine keeps the home folder in its prefix, so that is made anew.
  wineserver --kill 2>/dev/null || true
  rm -rf "$WINEPREFIX"
  mkdir "$WINEPREFIX"
  # A server that stays keeps each call from starting Wine anew.
  wineserver --persistent=60
  wineboot --init >/dev/null 2>&1
  # Wine 8 lacks this library, from which Rust takes its random numbers.
  x86_64-w64-mingw32-gcc -shared -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" -x c - <<'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, size); }
C
  scripts/smoke.sh "$work/$target/auto-handoff" wine
  # Wine gives a folder's last change as its creation, so the skipped test takes a folder for a new one.
  CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine INSTA_WORKSPACE_ROOT="Z:$PWD" cargo test --locked -Zbuild-std --target $target \
    --workspace --exclude handoff-tests --lib --bins --no-fail-fast -- --quiet --skip a_deleted_file_ends_its_memory </dev/null
}

arm() {
  local target=aarch64-unknown-linux-gnu
  scripts/install-tools.sh qemu-aarch64:qemu-user aarch64-linux-gnu-gcc:gcc-aarch64-linux-gnu \
    /usr/aarch64-linux-gnu/lib/libc.so.6:libc6-dev-arm64-cross
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc pack $target
  # An emulated program cannot start another Arm program, so the one that hooks start becomes a script.
  local plugin=$work/$target/auto-handoff
  mkdir "$plugin/arm"
  mv "$plugin/bin/handoff" "$plugin/arm"
  cat >"$plugin/bin/handoff" <<'SH'
#!/bin/sh
exec qemu-aarch64 "${0%/*}/../arm/handoff" "$@"
SH
  chmod +x "$plugin/bin/handoff"
  # shellcheck disable=SC2016
  scripts/smoke.sh "$plugin" sh -c '[ "$(head -c 2 "$0")" = "#!" ] && exec "$0" "$@"; exec qemu-aarch64 "$0" "$@"'
}

macos() {
  [[ -e $work/zig/bin/cargo-zigbuild ]] || { python3 -m venv "$work/zig" && "$work/zig/bin/pip" install --quiet cargo-zigbuild ziglang; }
  PATH=$work/zig/bin:$PATH
  # Only Apple's SDK has these two frameworks, so the linker is given a list of what is used of them.
  local used=_CFRelease,_CFStringGetBytes,_CFStringGetCStringPtr,_CFStringGetLength
  used+=,_CFTimeZoneCopySystem,_CFTimeZoneGetName,_CFTimeZoneResetSystem
  for name in CoreFoundation IOKit; do
    mkdir -p "$work/frameworks/$name.framework"
    cat >"$work/frameworks/$name.framework/$name.tbd" <<TBD
--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '/System/Library/Frameworks/$name.framework/Versions/A/$name'
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ ${used//,/, } ]
...
TBD
    used=_IOServiceMatching
  done
  export RUSTFLAGS="-L framework=$work/frameworks"
  for target in aarch64-apple-darwin x86_64-apple-darwin; do
    AUTO_HANDOFF_BUILD="cargo zigbuild" pack $target
  done
}

case ${1:-} in
  windows | arm | macos)
    install_rust
    "$1"
    ;;
  *) sed -n '2,9s/^# \{0,1\}//p' "$0" >&2 && exit 1 ;;
esac
