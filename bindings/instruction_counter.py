"""The emulator's instruction counter, as a hook that its engine calls without Python."""

from mmap import mmap

from rotorwatch.bindings.native import ffi, lib


class InstructionCounter:
    """Counts the Thumb code in `code`. `state` is the `rw_instruction_counter`.

    `stop_function` is the address of the engine's `int stop(void *engine)`.
    """

    def __init__(self, code: mmap, code_address: int, stop_function: int) -> None:
        self._code = ffi.from_buffer("uint16_t[]", code)
        self._cache = ffi.new("uint16_t[]", len(self._code))
        self.state = ffi.new(
            "rw_instruction_counter *",
            {
                "code": self._code,
                "cache": self._cache,
                "code_address": code_address,
                "code_bytes": ffi.sizeof(self._code),
                "stop": ffi.cast("int (*)(void *)", stop_function),
            },
        )
        self.hook_address = int(ffi.cast("uintptr_t", ffi.addressof(lib, "rw_count_block")))
        self.state_address = int(ffi.cast("uintptr_t", self.state))

    def forget_code(self) -> None:
        ffi.buffer(self._cache)[:] = bytes(ffi.sizeof(self._cache))
