"""Pictures of a rig, and the report on a model."""
