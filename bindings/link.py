"""Frames on a byte stream: COBS with a CRC-32, by the code that the node runs."""

from rotorwatch.bindings.native import ffi, lib


def encode_frame(payload: bytes) -> bytes:
    """The bytes on the wire for one payload, delimiters included."""
    sealed = bytearray(payload) + bytes(lib.RW_LINK_CRC_BYTES)
    frame = bytearray(lib.rw_link_frame_limit(len(payload)))
    length = lib.rw_link_encode(
        ffi.from_buffer("uint8_t[]", sealed), len(payload), ffi.from_buffer("uint8_t[]", frame)
    )
    return bytes(memoryview(frame)[:length])


class FrameDecoder:
    """Finds frames of up to `max_payload` bytes in a stream that arrives in any pieces."""

    def __init__(self, max_payload: int) -> None:
        self._buffer = ffi.new("uint8_t[]", max_payload + lib.RW_LINK_CRC_BYTES)
        self._decoder = ffi.new("rw_link_decoder *")
        self._taken = ffi.new("size_t *")
        lib.rw_link_decoder_init(self._decoder, self._buffer, len(self._buffer))

    def feed(self, data: bytes) -> list[bytes | None]:
        """The payload of each frame that `data` ends, with None for a damaged one."""
        frames: list[bytes | None] = []
        start, done = ffi.from_buffer("uint8_t[]", data), 0
        while done < len(start):
            event = lib.rw_link_decode(self._decoder, start + done, len(start) - done, self._taken)
            done += self._taken[0]
            if event == lib.RW_LINK_FRAME:
                frames.append(bytes(ffi.buffer(self._buffer, self._decoder.payload_bytes)))
            elif event == lib.RW_LINK_DAMAGED:
                frames.append(None)
        return frames
