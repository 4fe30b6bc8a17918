/* Each board's own script names the memory. cortex-m-rt only needs this file to exist. */
