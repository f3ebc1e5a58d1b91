"""Telling which labelled condition a frame shows: training, scoring and running classifiers."""
