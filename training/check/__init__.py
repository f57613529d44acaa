"""Compares real measurements of an intact specimen with the simulation of its rig."""
