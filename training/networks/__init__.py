"""Our networks and the papers', one a file."""
