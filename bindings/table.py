"""Tables: encoded and validated by the C code that a node runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rotorwatch.bindings.native import c_enum, check, ffi, lib, pointer
from rotorwatch.errors import InputError

Section = c_enum("RW_SECTION_")
MAX_TABLE_BYTES: int = lib.RW_TABLE_MAX_BYTES
MAX_CLASSES: int = lib.RW_MAX_CLASSES
MAX_LABEL_BYTES: int = lib.RW_MAX_LABEL_BYTES
MAX_CHANNELS: int = lib.RW_MAX_CHANNELS
MIN_FRAME: int = lib.RW_MIN_FRAME
MAX_FRAME: int = lib.RW_MAX_FRAME
MAGIC: bytes = lib.RW_TABLE_MAGIC.to_bytes(4, "little")


def aligned(data: bytes) -> Any:
    """A copy of `data` that C may read in place."""
    words = np.zeros(len(data) // 8 + 1, np.uint64)
    words.view(np.uint8)[: len(data)] = np.frombuffer(data, np.uint8)
    return pointer(words)


def encode_table(sections: Mapping[int, bytes]) -> bytes:
    """The table that holds these payloads."""
    payloads = [(kind, ffi.from_buffer(data)) for kind, data in sorted(sections.items())]
    entries = ffi.new("rw_section[]", [(kind, len(data), data) for kind, data in payloads])
    size = lib.rw_sections_size(entries, len(entries))
    if size > MAX_TABLE_BYTES:
        raise InputError(
            f"the table would be too large: {size:,} bytes, over the limit of "
            f"{MAX_TABLE_BYTES // 1024} KB; use fewer classes or channels"
        )
    table = ffi.new("uint8_t[]", size)
    cursor = ffi.new("uint8_t **", table)
    check(
        lib.rw_sections_write(entries, len(entries), ffi.addressof(lib, "rw_memory_sink"), cursor)
    )
    return bytes(ffi.buffer(table))


def decode_table(data: bytes) -> dict[int, bytes]:
    """The payloads of the sections that this version knows."""
    memory = aligned(data)
    found = ffi.new("rw_sections *")
    check(lib.rw_sections_open(found, memory, len(data)))
    readers = {kind: found.payloads[kind] for kind in Section}
    return {kind: bytes(ffi.buffer(r.next, r.left)) for kind, r in readers.items() if r.next}


def labels_section(labels: Sequence[str]) -> bytes:
    return len(labels).to_bytes(4, "little") + b"".join(name.encode() + b"\0" for name in labels)


class Table:
    """A table that the core has validated. `c` is its `rw_table *`."""

    def __init__(self, data: bytes, subject: str = "") -> None:
        self._memory = aligned(data)
        self.c = ffi.new("rw_table *")
        check(lib.rw_table_load(self.c, self._memory, len(data)), subject)
        self.data: bytes = bytes(data[: self.c.size])
        self.identity: int = self.c.identity
        self.host_only: bool = self.c.host_only
        self.kind = "baseline" if self.c.kind == lib.RW_KIND_BASELINE else "classifier"
        self.labels = tuple(
            ffi.string(lib.rw_table_label(self.c, index)).decode(errors="replace")
            for index in range(self.c.classifier.classes)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)

    def sections(self) -> dict[int, bytes]:
        return decode_table(self.data)
