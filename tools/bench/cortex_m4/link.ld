/* QEMU's netduinoplus2, an STM32F405. The host's input is loaded into the upper flash. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 256K
    GIVEN (r) : ORIGIN = 0x08040000, LENGTH = 768K
    RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 128K
}
ENTRY(_start)
input_start = ORIGIN(GIVEN);
input_end = ORIGIN(GIVEN) + LENGTH(GIVEN);
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) } > FLASH
    .rodata : { constants_start = .; *(.rodata*) constants_end = .; } > FLASH
    .data : { *(.data*) } > RAM
    .bss : { *(.bss*) *(COMMON) } > RAM
    /DISCARD/ : { *(.ARM.exidx*) *(.ARM.extab*) }
}
