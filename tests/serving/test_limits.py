"""Clients that stall, against a real server on loopback."""

import http.client
import socket
import threading
from contextlib import ExitStack, suppress

import pytest
from fastapi import Request, Response

from rgkeras.serving import limits, web
from rgkeras.serving.server import Server

HEAD = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n"


@pytest.fixture
def connect():
    app = web.new_app()

    @app.post("/")
    async def echo(request: Request):
        return Response(await request.body())

    listener = web.listen("127.0.0.1", 0)
    address = listener.getsockname()
    with Server(app, listener), ExitStack() as stack:

        def sending(start):
            connection = stack.enter_context(socket.create_connection(address, timeout=8))
            connection.sendall(start)
            return connection

        yield sending


def status_of(connection):
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status


@pytest.mark.parametrize(("clients", "sent"), [(160, 1), (3, 30 * 2**20)])
def test_half_sent_requests_keep_nobody_out(connect, monkeypatch, clients, sent):
    monkeypatch.setattr(limits, "MAX_BYTES_HELD", 75 * 2**20)
    stalled = [connect(HEAD % (sent + 1) + bytes(sent)) for _ in range(clients)]
    assert status_of(connect(HEAD % 2 + b"ok")) == 200
    assert status_of(stalled[0]) == 408  # Before its time, to make room.
    stalled[-1].sendall(b"!")
    assert status_of(stalled[-1]) == 200


def test_a_client_that_falls_silent_is_dropped(connect, monkeypatch):
    monkeypatch.setattr(limits, "SECONDS_SILENT", 0.2)
    size = 32 * 2**20
    unread = connect(HEAD % size + bytes(size))
    mute, half_a_head, half_a_body = connect(b""), connect(HEAD[:20]), connect(HEAD % 2 + b"o")
    assert status_of(half_a_body) == 408
    assert mute.recv(1) == half_a_head.recv(1) == b""
    threading.Event().wait(0.8)
    with suppress(ConnectionResetError), unread.makefile("rb") as answer:
        assert len(answer.read()) < size
