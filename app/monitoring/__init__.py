"""Structures over time: their baselines, history, cracks and alarms, each with its tables."""
