"""From bytes to a measurement: one module a format, and one for what the contents mean."""

from app.readers.contents import Contents
from app.readers.formats import read_contents
from app.readers.meaning import as_baseline, as_measurement

__all__ = ["Contents", "as_baseline", "as_measurement", "read_contents"]
