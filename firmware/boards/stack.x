/* The stack is first in RAM, so that an overflow is a fault and cannot spoil a translation. */
SECTIONS
{
  .stack (NOLOAD) : ALIGN(8)
  {
    _stack_end = .;
    . += 12K;
    _stack_start = .;
  } > RAM
}
