"""What training does with the measurements of a real specimen."""
