"""The same web server and settings, with one more route that only inserts a row."""

from typing import Any

from django.db import connection
from django.http import HttpRequest
from pydantic import BaseModel

from memory_console.wsgi import application

__all__ = ["application"]


class Row(BaseModel):
    text: str


def _add_route() -> None:
    from django.urls import path
    from ninja import NinjaAPI

    from memory_console.urls import urlpatterns

    api = NinjaAPI(urls_namespace="bare")

    @api.post("/rows")
    def insert(request: HttpRequest, row: Row) -> dict[str, Any]:
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO bare_rows (text) VALUES (%s) RETURNING id", [row.text])
            return {"id": cursor.fetchone()[0]}

    urlpatterns.insert(0, path("bare/", api.urls))


_add_route()
