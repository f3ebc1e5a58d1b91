/* The image may use flash sectors 0 to 4; the store has 5 to 7. These are the chip's bounds:
 * tools/size_report.py holds the project's tighter limits. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 128K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}

STACK_BYTES = 5K;

ENTRY(reset_handler)

SECTIONS {
    .vectors : { KEEP(*(.vectors)) } > FLASH
    .text : { *(.text .text.*) } > FLASH
    .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } > FLASH

    /* First in RAM, so that an overflow faults instead of overwriting data. */
    .stack (NOLOAD) : {
        stack_bottom = .;
        . += STACK_BYTES;
        stack_top = .;
    } > RAM

    .data : ALIGN(4) {
        data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4) {
        bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM AT > RAM

    .noinit (NOLOAD) : { *(.noinit) } > RAM AT > RAM

    /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.*) }
}
