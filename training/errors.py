"""The error that `fissura-train` prints as a message, without a traceback."""


class TrainingError(Exception):
    """Something that the user asked for can't be done, for the reason given."""
