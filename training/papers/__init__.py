"""The two source papers, reproduced on our simulators."""
