"""From a measurement to a verdict, with a bundle's network."""
