"""A typed NumPy face of the C code, and the only package that touches cffi."""
