"""An STM32F4 board with an IIS3DWB, on which the real firmware image runs: `emu://`.

It runs as a child process (`python -m rotorwatch.emulator`), because Unicorn is under the GPL.
The peripherals follow ST's descriptions, and raise `Violation` where firmware breaks their rules.
"""
