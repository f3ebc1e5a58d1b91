"""Our pyserial URL handlers. pyserial finds `protocol_NAME.py` here for `NAME://`."""
