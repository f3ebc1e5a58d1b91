"""Programs whose Cortex-M4F instructions are counted in QEMU, and the means to run them."""
