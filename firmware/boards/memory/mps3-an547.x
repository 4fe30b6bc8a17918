/* The code is in the ITCM, the data in the on-chip SRAM and the model in the board's DDR. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 512K
  MODEL : ORIGIN = 0x60000000, LENGTH = 256M
  RAM   : ORIGIN = 0x21000000, LENGTH = 4M
}
