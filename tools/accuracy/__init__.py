"""Accuracy on public recordings, beside standard classifiers. docs/accuracy.md explains it."""
