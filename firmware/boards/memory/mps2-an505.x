/* Code and data are at their secure addresses, and the model is in the board's PSRAM. */
MEMORY
{
  FLASH : ORIGIN = 0x10000000, LENGTH = 4M
  MODEL : ORIGIN = 0x80000000, LENGTH = 16M
  RAM   : ORIGIN = 0x38000000, LENGTH = 4M
}
