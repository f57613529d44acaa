import pytest

from app.monitoring.database import Database


@pytest.fixture
def database(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/new folder/fissura.sqlite")
    database.migrate()
    yield database
    database.close()
