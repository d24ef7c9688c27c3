import pytest

from ctxbox.app.admission import Admission
from ctxbox.config.server import Settings
from ctxbox.server.services import Services
from ctxbox.store.database import open_database
from tests.support.postgres import sql
from tests.support.scripted_runner import ScriptedRunner


@pytest.fixture
async def services(database_url, tmp_path):
    """Every use case, over real Postgres and no sandbox. Users 1 to 9 exist."""
    sql(database_url, "INSERT INTO users (name) SELECT 'user-' || n FROM generate_series(1, 9) n")
    settings = Settings(state_dir=tmp_path)
    admission = Admission(settings)
    async with open_database(database_url, admission.connections) as database:
        services = Services(settings, admission, database, ScriptedRunner())
        yield services
        await services.close()
