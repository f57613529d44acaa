"""Screening and baselines for wave records."""
