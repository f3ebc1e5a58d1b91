"""`--modbus`: a read-only Modbus TCP server, with a unit for each point."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Awaitable, Callable

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import SimData, SimDevice

from rotorwatch import system
from rotorwatch.bindings.modbus import REGISTERS
from rotorwatch.errors import InputError
from rotorwatch.gateway.options import DEFAULT_MODBUS_ADDRESS, split_address
from rotorwatch.gateway.points import MOST_UNITS
from rotorwatch.gateway.registers import registers_of
from rotorwatch.gateway.view import GatewayView

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 32  # each takes a descriptor, and the ports need theirs
SILENCE_S = 600.0  # a PLC that lost power never closes its connection
STALLED_S = 30.0  # the gateway's loop runs every second
_READS = (3, 4)  # holding registers too, since some PLCs can read no others

_Read = Callable[[int, int, int, int], Awaitable[list[int] | list[bool] | ExcCodes]]


class _Guarded(ModbusPdu):
    """Stands in for each request, since pymodbus would answer some others with made-up data."""

    def __init__(self, request: ModbusPdu, read: _Read) -> None:
        super().__init__(True, request.dev_id, request.transaction_id)
        self.function_code, self._request, self._read = request.function_code, request, read

    async def build_response(
        self, v_get: _Read, v_set: Callable[..., Awaitable[ExcCodes | None]]
    ) -> ModbusPdu:
        if self.function_code not in _READS:
            return self.respondExp(ExcCodes.ILLEGAL_FUNCTION)
        return await self._request.build_response(self._read, v_set)


class ModbusServer:
    """Serves a gateway's points from a thread, at `address`."""

    def __init__(self, gateway: GatewayView, address: str) -> None:
        self._gateway = gateway
        host, port = split_address(address, DEFAULT_MODBUS_ADDRESS, "the Modbus server's")
        try:  # pymodbus does not say why it cannot listen
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            with socket.create_server((host, port), family=family) as trial:
                self.address: tuple[str, int] = trial.getsockname()[:2]
            self._loop = system.new_event_loop()
        except (OSError, TypeError) as error:
            raise InputError(
                f"cannot serve Modbus at {address}: {error}; choose another with --modbus"
            ) from error
        self._thread = threading.Thread(target=self._loop.run_forever, name="modbus", daemon=True)
        self._thread.start()
        self._server = asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        if self._server.transport is None:
            self.close()
            raise InputError(f"cannot serve Modbus at {address}: choose another with --modbus")
        log.info("Modbus TCP is served at %s, port %d", *self.address)
        if (count := len(gateway.states)) > MOST_UNITS:
            log.warning("modbus: only %d of the %d points can have a unit", MOST_UNITS, count)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self) -> ModbusTcpServer:
        server = ModbusTcpServer(
            SimDevice(0, [SimData(0)]),  # it stands for every unit, and is never read
            address=self.address,
            trace_pdu=lambda sending, pdu: pdu if sending else _Guarded(pdu, self._read),
            max_connections=MOST_CONNECTIONS,
            max_silence=SILENCE_S,
        )
        await server.listen()
        return server

    async def _read(self, unit: int, _: int, first: int, count: int) -> list[int] | ExcCodes:
        gateway = self._gateway
        machine = next((m for m in list(gateway.states.values()) if m.unit == unit), None)
        if machine is None:
            return ExcCodes.GATEWAY_PATH_UNAVIABLE
        if first + count > REGISTERS:
            return ExcCodes.ILLEGAL_ADDRESS
        if time.monotonic() - gateway.beat > STALLED_S:
            return ExcCodes.DEVICE_FAILURE
        return registers_of(machine, int(gateway.beat))[first : first + count]
