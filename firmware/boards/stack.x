/* The stack is first in RAM, so that an overflow cannot reach the buffer. */
SECTIONS
{
  .stack (NOLOAD) : ALIGN(8)
  {
    _stack_end = .;
    /* Where RAM is scarce, this much leaves 112 KB of 128 for the buffer. */
    . += LENGTH(RAM) > 128K ? 24K : 15K + 512;
    _stack_start = .;
  } > RAM
}
