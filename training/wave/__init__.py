"""The dynamic lattice, and classical imaging with elastic waves."""
