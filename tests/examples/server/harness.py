"""Starts the program that SERVER names, with a tiny model, on a free loopback port."""

import atexit
import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import tiny_model

PATH = "/v1/embeddings"
SCRATCH = tempfile.TemporaryDirectory()
MODEL = Path(SCRATCH.name) / 'tiny "model"'
COMMAND = [os.environ["SERVER"], "--model", str(MODEL)]

atexit.register(SCRATCH.cleanup)
tiny_model.write(MODEL)


class Server:
    def __init__(self, *options: str) -> None:
        command = COMMAND[:1] if "--model" in options else COMMAND
        self.process = subprocess.Popen([*command, "--port", "0", *options], stdout=subprocess.PIPE, text=True)
        self.port = int(re.match(r"Listening on http://127\.0\.0\.1:(\d+)", self.process.stdout.readline())[1])

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def connect(self) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120))

    def send(self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None) -> tuple[int, str]:
        with self.connect() as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()

    def answer(self, **request: Any) -> Any:
        status, text = self.send("POST", PATH, json.dumps(request))
        assert status == http.HTTPStatus.OK, text
        return json.loads(text)

    def embed(self, texts: str | list[str]) -> list[list[float]]:
        return [item["embedding"] for item in self.answer(input=texts)["data"]]

    def metrics(self) -> dict[str, float]:
        lines = self.send("GET", "/metrics")[1].splitlines()
        return {line.split()[0]: float(line.split()[1]) for line in lines if not line.startswith("#")}


class Case(unittest.TestCase):
    @classmethod
    def start(cls, *options: str) -> Server:
        server = Server(*options)
        cls.addClassCleanup(server.close)
        return server

    def assert_close(self, actual: list[list[float]], expected: list[list[float]]) -> None:
        pairs = [pair for rows in zip(actual, expected, strict=True) for pair in zip(*rows, strict=True)]
        self.assertLess(max(abs(a - b) for a, b in pairs), 1e-5)
