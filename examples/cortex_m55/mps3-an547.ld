/* Arm's MPS3 board with the AN547 image (Corstone-300), as QEMU has it. */
MEMORY {
  ITCM (rx) : ORIGIN = 0x00000000, LENGTH = 512K
  FLASH (r) : ORIGIN = 0x28000000, LENGTH = 8M
  DTCM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
  SRAM (rw) : ORIGIN = 0x21000000, LENGTH = 4M
}

ENTRY(reset)
PROVIDE(stack_bytes = 32K);

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.*)
  } > ITCM

  .rodata : { *(.rodata .rodata.*) } > FLASH

  /* Nothing runs constructors, unwinds the stack or has a heap. */
  .init_array : { KEEP(*(.init_array*)) } > FLASH
  ASSERT(SIZEOF(.init_array) == 0, "an object needs a constructor to run at start-up")
  /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }

  /* First, so that an overflow faults rather than writes over data. */
  .stack (NOLOAD) : {
    stack_limit = .;
    . += stack_bytes;
    stack_top = .;
  } > DTCM

  .data : ALIGN(4) {
    data_start = .;
    *(.data .data.*)
    . = ALIGN(4);
    data_end = .;
  } > DTCM AT > FLASH
  data_in_flash = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(4) {
    bss_start = .;
    *(.bss .bss.* COMMON)
    . = ALIGN(4);
    bss_end = .;
  } > DTCM

  /* Last, so that all which follows it is unused. It needs no zeroing. */
  .arena (NOLOAD) : {
    *(.noinit.arena)
    arena_end = .;
  } > DTCM
  ram_end = ORIGIN(DTCM) + LENGTH(DTCM);

  .sensor (NOLOAD) : { *(.noinit.sensor) } > SRAM
}
