"""The product in this process: requests go to Django's test client, and jobs run on demand."""

from io import StringIO

import httpx
from django.core.management import call_command
from django.db import connection
from django.test import Client

from tests.jobs import run_pending_jobs
from tests.support import Site


class DjangoTransport(httpx.BaseTransport):
    """Lets httpx talk to Django's test client, so that tests read the same in every tier."""

    def __init__(self):
        # As a server would, it checks CSRF tokens and answers an exception with a 500.
        self.django = Client(enforce_csrf_checks=True, raise_request_exception=False)

    def handle_request(self, request):
        # The cookies are httpx's, and never those that Django's client has kept.
        headers = {"cookie": "", **request.headers}
        try:
            answer = self.django.generic(
                request.method,
                str(request.url),
                request.read(),
                content_type=headers.get("content-type", ""),
                headers=headers,
            )
            content = answer.getvalue()
        finally:
            connection.close()  # back to the pool, as at the end of a real request
        cookies = [("Set-Cookie", cookie.OutputString()) for cookie in answer.cookies.values()]
        return httpx.Response(
            answer.status_code, headers=[*answer.items(), *cookies], content=content
        )


class InProcess(Site):
    url = "http://testserver"

    def __init__(self):
        self.transport = DjangoTransport()

    def http_client(self, kind=httpx.Client, **options):
        return kind(**{"base_url": self.url, **options}, transport=self.transport)

    def wait_until(self, check):
        run_pending_jobs()
        assert check()


def run_command(*arguments):
    """What a management command prints."""
    output = StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue()
