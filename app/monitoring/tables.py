"""The metadata with every table in it, to which migrations are compared."""

from app.monitoring import baselines, measurements, model_versions, results, structures
from app.monitoring.schema import metadata

__all__ = ["baselines", "measurements", "metadata", "model_versions", "results", "structures"]
