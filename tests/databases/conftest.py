import pytest

from tests.support.billing import empty_database, execute
from truepass.databases.address import parse_address

SHOP = """
    CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
    CREATE TABLE orders (
        id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES users, day TEXT,
        total INTEGER CHECK (total >= 0)
    );
    CREATE VIEW large AS SELECT * FROM orders WHERE total > 15;
    INSERT INTO users VALUES (1, 'a'), (2, 'b');
    INSERT INTO orders VALUES (1, 1, '2026-01-05', 10), (2, 1, '2026-02-05', 20);
"""


@pytest.fixture
def sqlite_shop(tmp_path):
    execute(url := f"sqlite:///{tmp_path}/a shop.db", SHOP)
    return parse_address(url)


@pytest.fixture(scope="module")
def postgres_shop(postgres_url):
    with empty_database(postgres_url) as url:
        execute(url, SHOP)
        yield parse_address(url)


@pytest.fixture(scope="module")
def mongo_shop(mongo_url):
    from truepass.databases.mongo.connection import opened

    with empty_database(mongo_url) as url:
        with opened(parse_address(url)) as database:
            database.receipts.create_index("order", unique=True)
            database.receipts.insert_many(
                [
                    {"order": 1, "month": "202601", "sent": {"a@example.invalid": True}},
                    {"order": 3, "month": "202602", "tax": {"rate": 0.2}},
                ]
            )
        yield parse_address(url)


@pytest.fixture(params=["sqlite_shop", "postgres_shop"])
def shop(request):
    return request.getfixturevalue(request.param)
