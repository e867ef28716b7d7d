#!/bin/sh
# GCC runs the linker through this script, which first takes the unwinding tables out of the Rust
# code. The C library keeps its own, since it may read them. A linker script cannot do this, because
# LLD merges those tables before it reads one.
set -eu
for argument; do
  case $argument in
    *.rcgu.o) objcopy --remove-section=.eh_frame "$argument" ;;
  esac
done
exec "$@"
