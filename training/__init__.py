"""The offline half of Fissura: it simulates a rig, fits a network and exports a bundle."""
