"""The online half of Fissura: it serves the bundles that `training` makes."""
