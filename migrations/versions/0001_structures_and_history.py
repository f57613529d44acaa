"""Structures, their baselines and their history."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    structures = op.create_table(
        "structures",
        sa.Column("id", ROW_ID, primary_key=True),
        sa.Column("name", sa.String(200), nullable=False, unique=True),
        sa.Column("created_at", TIME, nullable=False),
    )
    op.bulk_insert(structures, [{"name": "unassigned", "created_at": datetime.now(UTC)}])
    op.create_table(
        "structure_models",
        sa.Column("structure_id", ROW_ID, sa.ForeignKey("structures.id"), primary_key=True),
        sa.Column("method", sa.String(8), primary_key=True),
        sa.Column("model_name", sa.String(), nullable=False),
    )
    op.create_table(
        "model_versions",
        sa.Column("id", ROW_ID, primary_key=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("rig_json", sa.Text(), nullable=False),
        sa.UniqueConstraint("name", "version"),
    )
    op.create_table(
        "baselines",
        sa.Column("id", ROW_ID, primary_key=True),
        sa.Column("uuid", sa.Uuid(), nullable=False, unique=True),
        sa.Column("structure_id", ROW_ID, sa.ForeignKey("structures.id"), nullable=False),
        sa.Column("method", sa.String(8), nullable=False),
        sa.Column("measured_at", TIME, nullable=False),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("packed_values", sa.LargeBinary(), nullable=False),
        sa.Index(None, "structure_id", "method", "measured_at", "id"),
    )
    op.create_table(
        "measurements",
        sa.Column("id", ROW_ID, primary_key=True),
        sa.Column("structure_id", ROW_ID, sa.ForeignKey("structures.id"), nullable=False),
        sa.Column("quantity", sa.String(16), nullable=False),
        sa.Column("measured_at", TIME, nullable=False),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("packed_values", sa.LargeBinary(), nullable=False),
        sa.Column("packed_baseline", sa.LargeBinary()),
    )
    op.create_table(
        "results",
        sa.Column("id", ROW_ID, primary_key=True),
        sa.Column("uuid", sa.Uuid(), nullable=False, unique=True),
        sa.Column("structure_id", ROW_ID, sa.ForeignKey("structures.id"), nullable=False),
        sa.Column("measurement_id", ROW_ID, sa.ForeignKey("measurements.id"), nullable=False),
        sa.Column("model_version_id", ROW_ID, sa.ForeignKey("model_versions.id"), nullable=False),
        sa.Column("measured_at", TIME, nullable=False),
        sa.Column("method", sa.String(8), nullable=False),
        sa.Column("verdict", sa.String(16), nullable=False),
        sa.Column("summary_json", sa.Text(), nullable=False),
        sa.Column("packed_maps", sa.LargeBinary()),
        sa.Index(None, "structure_id", "measured_at", "id"),
    )
