/* The model starts at sector 5, so that it can be erased alone. */
MEMORY
{
  FLASH : ORIGIN = 0x08000000, LENGTH = 1M
  MODEL : ORIGIN = 0x08020000, LENGTH = 896K
  RAM   : ORIGIN = 0x20000000, LENGTH = 128K
}
