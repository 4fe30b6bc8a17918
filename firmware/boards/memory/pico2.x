/* The model's region ends where the largest flash chip does. The RAM's ten banks are contiguous. */
MEMORY
{
  FLASH : ORIGIN = 0x10000000, LENGTH = 256K
  MODEL : ORIGIN = 0x10040000, LENGTH = 16M - 256K
  RAM   : ORIGIN = 0x20000000, LENGTH = 520K
}

/* The boot ROM looks for this block in the first 4 KB. */
SECTIONS
{
  .start_block : ALIGN(4)
  {
    KEEP(*(.start_block));
  } > FLASH
} INSERT AFTER .vector_table;

_stext = ALIGN(ADDR(.start_block) + SIZEOF(.start_block), 64);
