"""Measures a model as it is served, on specimens that it has never seen."""
