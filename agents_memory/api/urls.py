from typing import Any

from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path, register_converter
from django.urls.converters import PathConverter
from ninja import NinjaAPI, Swagger

from agents_memory.api import (
    core_memory,
    facts,
    integration,
    otlp,
    people,
    search,
    settings,
    summaries,
    threads,
    working_memory,
)
from agents_memory.api.errors import handle_errors, unavailable
from agents_memory.api.requests import StrictJson
from agents_memory.api.schemas import ProblemOut


class Anything(PathConverter):
    """Line breaks too, so that a bad key is refused with the reason and not with a 404."""

    regex = r"[\s\S]+"


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Any) -> str:
        return str(operation.view_func.__name__)

    def get_openapi_schema(self, **options: Any) -> Any:
        document = super().get_openapi_schema(**options)
        document["components"]["schemas"]["Problem"] = ProblemOut.model_json_schema()
        content = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for methods in document["paths"].values():
            for operation in methods.values():
                operation["responses"]["default"] = {"description": "A problem", "content": content}
        return document


register_converter(Anything, "anything")
api = Api(
    title="Memory Console",
    version="1",
    description="What agents write to, and read from, their memory.",
    urls_namespace="api",
    parser=StrictJson(),
    docs=Swagger(settings={"validatorUrl": None}),
)
handle_errors(api)
# A thread's own routes come last: their pattern also matches every route below them.
for module in (
    search,
    integration,
    working_memory,
    summaries,
    threads,
    facts,
    core_memory,
    settings,
    people,
    otlp,
):
    api.add_router("", module.router)


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error as error:
        return unavailable(error)
    return JsonResponse({"status": "ok"})


urlpatterns = [path("healthz", healthz, name="healthz"), path("api/v1/", api.urls)]
