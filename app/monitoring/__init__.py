"""What is stored: structures, their baselines and their history, each with its tables."""
