"""What others' code logs, as it comes out on standard error."""

import logging
import traceback

import pytest
from django.db import OperationalError
from django.test import Client

SECRET = "SeCrEt"


@pytest.fixture
def stderr(caplog):
    [ours] = [handler for handler in logging.getLogger().handlers if handler.name == "stderr"]
    caplog.handler.setFormatter(ours.formatter)
    return caplog


@pytest.mark.parametrize(
    "path",
    [
        *("/join/SeCrEt-1_x/", "/setup/%20SeCrEt/", "/accounts/password/reset/key/1-SeCrEt/", "/ping/SeCrEt/fail"),
        *("/confirm-subscription/SeCrEt/", "/unsubscribe/SeCrEt/", "/callbacks/x.SeCrEt?validationToken=SeCrEt"),
    ],
)
def test_a_failing_request_is_named_by_its_route(path, stderr):
    # This test may not use the database, so each of these pages fails.
    assert Client(raise_request_exception=False).post(path).status_code >= 500
    assert f" for POST /{path.split('/')[1]}/" in stderr.text
    assert SECRET not in stderr.text


def test_an_exception_is_logged_with_its_place_and_cause_but_not_its_text(stderr):
    try:
        try:
            raise OperationalError(f"deadlock detected\nCONTEXT: {SECRET}")
        except OperationalError as error:
            raise KeyError(SECRET) from error
    except KeyError as error:
        stderr.handler.handle(logging.makeLogRecord({"name": "psycopg", "msg": "Ignored: %s", "args": (error,)}))
        logging.getLogger("django-q").error(f"Failed 'run_loop' (loop) - {error} : {traceback.format_exc()}")
        logging.getLogger("django-q").exception("Failed to pull task from broker")
    for kept in ("Ignored: KeyError", "Failed 'run_loop'\n  File", "OperationalError: deadlock detected", __file__):
        assert kept in stderr.text
    assert SECRET not in stderr.text


def test_gunicorn_does_not_name_a_request_that_it_failed_on(stderr):
    said = {"name": "gunicorn.error", "msg": "Error handling request %s %s", "args": ("GET", f"/ping/{SECRET}")}
    stderr.handler.handle(logging.makeLogRecord(said))
    assert stderr.text.endswith("gunicorn.error: Error handling request\n")
