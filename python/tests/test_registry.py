"""The schema registry, from the installed wheel."""

import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ksim import Cluster, KsimError


def order_schema(path: Path, *fields: str) -> Path:
    path.write_text(json.dumps({"type": "record", "name": "O", "fields": [{"name": f, "type": "int"} for f in fields]}))
    return path


@pytest.mark.ksim(registry=True)
def test_the_fixture_serves_a_registry(ksim: Cluster, tmp_path: Path) -> None:
    ksim.schema("orders-value", order_schema(tmp_path / "order.avsc", "id"))
    with pytest.raises(KsimError, match="cents"):
        ksim.schema("orders-value", order_schema(tmp_path / "order.avsc", "id", "cents"))
    with closing(HTTPConnection(urlsplit(ksim.registry).netloc)) as connection:
        connection.request("GET", "/subjects/orders-value/versions")
        assert json.load(connection.getresponse()) == [1]


def test_records_are_seeded_with_a_schema(tmp_path: Path) -> None:
    (tmp_path / "orders.jsonl").write_text('{ "id": 7 }\n')
    with Cluster(topics="orders", schemas={"orders-value": order_schema(tmp_path / "order.avsc", "id")}) as cluster:
        cluster.seed("orders", tmp_path / "orders.jsonl", "value-schema=orders-value")
        cluster.run('expect partition orders/0 values={"id":7}')
