"""Benchmarks, paper reproductions and size reports. None of this is installed."""
