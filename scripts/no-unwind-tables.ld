/* Leaves out the unwinding tables of the Rust code. The C library keeps its own, which it may read. */
SECTIONS { /DISCARD/ : { *.rcgu.o(.eh_frame) } } INSERT AFTER .text;
