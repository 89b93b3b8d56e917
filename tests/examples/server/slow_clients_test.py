"""Clients that idle, send slowly or never read hold up neither the others nor the server's end."""

import contextlib
import http.client
import json
import signal
import socket
import subprocess
import threading
import time
import unittest
from collections.abc import Callable

from harness import COMMAND, PATH, Case, Server

BODY = b'{"input": "a cat"}'
HEALTHY = (200, '{"status":"ok"}')
HEALTH_REQUEST = b"GET /healthz HTTP/1.1\r\n\r\n"
MANY = 400
PATIENCE = 60  # Seconds after which a test gives up. Nothing should come near it.


def post(length: int, *headers: str) -> bytes:
    return "\r\n".join([f"POST {PATH} HTTP/1.1", f"Content-Length: {length}", *headers, "", ""]).encode()


def response_on(client: socket.socket) -> tuple[int, str]:
    with http.client.HTTPResponse(client) as response:
        response.begin()
        return response.status, response.read().decode()


def is_closed(client: socket.socket) -> bool:
    client.settimeout(0)
    try:
        return not client.recv(1)
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


class SlowClients(Case):
    def open(self, server: Server, start: bytes = b"") -> socket.socket:
        client = socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE)
        self.addCleanup(client.close)
        client.sendall(start)
        return client

    def open_upload(self, server: Server, length: int) -> socket.socket:
        """A request whose body the server is known to be waiting for."""
        client = self.open(server, post(length, "Expect: 100-continue"))
        with client.makefile("rb", buffering=0) as lines:
            self.assertEqual([lines.readline(), lines.readline()], [b"HTTP/1.1 100 Continue\r\n", b"\r\n"])
        return client

    def trickle(self, clients: list[socket.socket]) -> None:
        """Sends each a byte now and then, so that no timeout ends them."""
        done = threading.Event()

        def send() -> None:
            while not done.wait(0.2):
                for client in clients:
                    with contextlib.suppress(OSError):
                        client.send(b" ")

        thread = threading.Thread(target=send)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(done.set)

    def wait_until(self, holds: Callable[[], bool]) -> None:
        end = time.monotonic() + PATIENCE
        while not holds():
            self.assertLess(time.monotonic(), end)
            time.sleep(0.05)

    def test_others_are_answered_before_any_idle_connection_times_out(self) -> None:
        server = self.start()
        idle = [self.open(server) for _ in range(MANY)]
        self.assertEqual(server.send("GET", "/healthz"), HEALTHY)
        self.assertEqual(server.send("POST", PATH, BODY)[0], 200)
        for client in idle:
            client.sendall(HEALTH_REQUEST)
        self.assertEqual([response_on(client) for client in idle], [HEALTHY] * MANY)

    def test_others_are_answered_while_slow_requests_go_on(self) -> None:
        server = self.start()
        slow = [self.open_upload(server, len(BODY)) for _ in range(MANY)]
        self.assertEqual(server.send("GET", "/healthz"), HEALTHY)
        expected = server.send("POST", PATH, BODY)
        self.assertEqual(expected[0], 200)
        for client in slow:
            client.sendall(BODY)
        self.assertEqual([response_on(client) for client in slow], [expected] * MANY)

    def test_past_the_limit_a_client_is_refused(self) -> None:
        server = self.start("--connections", "2")
        for _ in range(20):  # The third is refused, unless this machine stalls for a second.
            status, text = response_on(self.open(server, HEALTH_REQUEST))
            if status != http.HTTPStatus.OK:
                break
        self.assertEqual(status, 503)
        self.assertIn("limit of 2 connections", json.loads(text)["error"]["message"])

    def test_at_the_limit_the_slowest_client_makes_room(self) -> None:
        server = self.start("--connections", "3")
        slow = [self.open_upload(server, 100_000) for _ in range(3)]
        self.trickle(slow)
        self.wait_until(lambda: server.send("GET", "/healthz") == HEALTHY)
        self.assertEqual([is_closed(client) for client in slow], [True, False, False])

    def test_sigterm_ends_the_server_whatever_clients_do(self) -> None:
        server = self.start("--stop-timeout", "3")
        expected = server.send("POST", PATH, BODY)
        in_headers = self.open(server, b"GET /healthz HTTP/1.1\r\nSlow:")
        self.trickle([in_headers, self.open_upload(server, 100_000)])
        never_reads = self.open(server)
        never_reads.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        large = json.dumps({"input": ["a"] * 128}).encode()
        never_reads.sendall(post(len(large)) + large)
        in_flight = self.open_upload(server, len(BODY))

        server.process.send_signal(signal.SIGTERM)
        self.wait_until(lambda: not server.is_listening())
        in_flight.sendall(BODY)
        self.assertEqual(response_on(in_flight), expected)
        self.assertEqual(server.process.wait(PATIENCE), 0)
        self.assertEqual(server.process.stdout.read(), "Stopped, with requests unfinished after 3 s\n")

    def test_idle_connections_do_not_use_up_the_stop_timeout(self) -> None:
        server = self.start("--stop-timeout", "3600")
        self.assertEqual(response_on(self.open(server, HEALTH_REQUEST)), HEALTHY)
        server.process.send_signal(signal.SIGTERM)
        self.assertEqual(server.process.wait(PATIENCE), 0)
        self.assertEqual(server.process.stdout.read(), "Stopped\n")

    def test_too_few_files_for_the_connections_is_an_error(self) -> None:
        command = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *COMMAND, "--eager", "--port", "0"]
        result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=PATIENCE)
        self.assertEqual(result.returncode, 1)
        self.assertIn("the limit is 256. Lower --connections", result.stderr)


if __name__ == "__main__":
    unittest.main()
