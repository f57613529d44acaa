"""Screening and baselines for ERT voltages."""
