/* `pocketmt image` learns a board's memory from these two sections and from `.stack`. */
SECTIONS
{
  .buffer (NOLOAD) : ALIGN(64)
  {
    __buffer_start = .;
    . = ORIGIN(RAM) + LENGTH(RAM);
    __buffer_end = .;
  } > RAM

  /* Where FLASH and MODEL overlap, code that outgrows its share takes from the model's. */
  .model MAX(ORIGIN(MODEL), ALIGN(LOADADDR(.data) + SIZEOF(.data) + 32, 1K)) (NOLOAD) :
  {
    __model_start = .;
    . = ORIGIN(MODEL) + LENGTH(MODEL);
    __model_end = .;
  } > MODEL
}
