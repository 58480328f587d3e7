"""Real database servers for tests, started by the fixtures that `truepass repro` offers.

Each is started once for each test process, and a guardian stops it even if pytest is killed.
"""

from contextlib import contextmanager

import pytest

from tests.support.services import installed_by_ci, require
from truepass.jobs.repro.guardian import guarded
from truepass.jobs.repro.journal import Journal
from truepass.jobs.repro.site import Site


@contextmanager
def temporary_site(folder):
    journal = Journal(folder / "journal")
    with guarded(journal, everything=True):
        yield Site(journal, folder, register_secret=lambda secret: None)
        assert not any(journal.unwind().values())


@pytest.fixture(scope="session")
def postgres_url(tmp_path_factory):
    """`postgresql://postgres:PASSWORD@127.0.0.1:PORT/postgres`, as a superuser."""
    from truepass.jobs.repro.fixtures import postgres

    require(list(postgres.installed()), "PostgreSQL is not installed")
    with temporary_site(tmp_path_factory.mktemp("postgres")) as site:
        yield postgres.start_postgres(site, "postgres").fixture.url


@pytest.fixture(scope="session")
def mongo_url(tmp_path_factory):
    """`mongodb://127.0.0.1:PORT/test?directConnection=true`, a replica set with no login."""
    from truepass.jobs.repro.fixtures import mongodb

    with temporary_site(tmp_path_factory.mktemp("mongodb")) as site:
        with pytest.MonkeyPatch.context() as patch:
            for variable, home in installed_by_ci("mongodb").items():
                patch.setenv(variable, home)
            require(list(mongodb.installed()), "MongoDB is not installed")
            service = mongodb.start_mongodb(site, "mongodb")
        yield service.fixture.url
