"""The hardware-in-the-loop suite: the same checks for a virtual, emulated or real node."""
