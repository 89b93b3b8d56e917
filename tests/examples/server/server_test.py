"""Tests of the embedding server. MINILM names the program whose embeddings it must give."""

import base64
import contextlib
import json
import os
import random
import signal
import socket
import struct
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import tiny_model
from harness import COMMAND, MODEL, PATH, SCRATCH, Case
from tiny_model import MOST_TOKENS, WIDTH

MOST_BYTES = 1 << 20


def text_of(tokens: int, seed: int = 0) -> str:
    return " ".join(random.Random(seed).choices(tiny_model.WORDS, k=tokens - 2)) or " "


class Answers(Case):
    @classmethod
    def setUpClass(cls) -> None:
        cls.wick = cls.start("--workers", "3")
        cls.eager = cls.start("--eager")

    def test_an_answer_has_openais_shape(self) -> None:
        answer = self.wick.answer(input=["a cat sleeps", "Café"], model="any", user="someone", dimensions=WIDTH)
        self.assertEqual([len(item.pop("embedding")) for item in answer["data"]], [WIDTH, WIDTH])
        data = [{"object": "embedding", "index": 0}, {"object": "embedding", "index": 1}]
        usage = {"prompt_tokens": 8, "total_tokens": 8}
        self.assertEqual(answer, {"object": "list", "model": MODEL.name, "data": data, "usage": usage})

    def test_embeddings_are_those_of_the_minilm_program_in_the_order_asked(self) -> None:
        texts = [text_of(tokens, tokens) for tokens in (5, MOST_TOKENS, 3, 40, 6, 41)]
        output = MODEL.parent / "expected.json"
        command = [os.environ["MINILM"], "--model", MODEL, "--runs", "0", "--json", output, *texts]
        subprocess.run(command, check=True, capture_output=True)
        self.assert_close(self.wick.embed(texts), [item["embedding"] for item in json.loads(output.read_bytes())])

    def test_base64_holds_the_same_floats(self) -> None:
        encoded = self.wick.answer(input="a cat", encoding_format="base64")["data"][0]["embedding"]
        self.assertEqual(base64.b64decode(encoded), struct.pack(f"<{WIDTH}f", *self.wick.embed("a cat")[0]))

    def test_warming_up_covers_every_size(self) -> None:
        before = self.wick.metrics()
        for tokens in range(2, MOST_TOKENS + 1):
            for count in (1, 2, 5, 128 if tokens % 8 == 2 else 11):
                texts = [text_of(tokens, seed) for seed in range(count)]
                self.assert_close(self.wick.embed(texts), self.eager.embed(texts))
        after = self.wick.metrics()
        calls = after["wick_calls_total"] - before["wick_calls_total"]
        self.assertGreater(calls, 4 * (MOST_TOKENS - 1))
        self.assertEqual(after["wick_compiles_total"], before["wick_compiles_total"])
        self.assertEqual(after["wick_fallback_ops_total"], 0)
        if before["wick_kernel_launches_total"] > 0:  # Some CPUs have only the reference backend.
            self.assertEqual(after["wick_reference_runs_total"], before["wick_reference_runs_total"])

    def test_concurrent_clients_get_their_own_answers_among_bad_requests(self) -> None:
        requests = [[text_of(3 + (7 * i + 13 * j) % 90, i) for j in range(1 + i % 4)] for i in range(96)]

        def ask(texts: list[str]) -> list[list[float]]:
            self.assertEqual(self.wick.send("POST", PATH, "{")[0], 400)
            return self.wick.embed(texts)

        with ThreadPoolExecutor(12) as pool:
            for texts, answer in zip(requests, pool.map(ask, requests), strict=True):
                self.assert_close(answer, [self.eager.embed(text)[0] for text in texts])

    def test_a_body_may_be_chunked_or_mislabelled_or_start_with_a_mark(self) -> None:
        body = b'{"input": "a cat"}'
        expected = self.wick.send("POST", PATH, body)
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        self.assertEqual(self.wick.send("POST", PATH, iter([body[:5], body[5:]])), expected)
        self.assertEqual(self.wick.send("POST", PATH, body.ljust(MOST_BYTES), form), expected)
        self.assertEqual(self.wick.send("POST", PATH, b"\xef\xbb\xbf" + body + b"\r\n"), expected)

    def test_health_and_metrics(self) -> None:
        self.assertEqual(self.wick.send("GET", "/healthz"), (200, '{"status":"ok"}'))
        before = self.wick.metrics()
        self.wick.embed("a cat")
        self.wick.send("POST", PATH, "{")
        after = self.wick.metrics()
        for name, rise in {
            "wick_calls_total": 1,
            "embedding_tokens_total": 4,
            "embedding_duration_seconds_count": 1,
            'embedding_duration_seconds_bucket{le="+Inf"}': 1,
            'http_responses_total{code="400"}': 1,
        }.items():
            self.assertEqual(after[name] - before.get(name, 0), rise, name)
        self.assertFalse([name for name in self.eager.metrics() if name.startswith("wick_")])


class Refusals(Case):
    @classmethod
    def setUpClass(cls) -> None:
        cls.server = cls.start()
        cls.calls = cls.server.metrics()["wick_calls_total"]

    def tearDown(self) -> None:
        self.assertEqual(self.server.metrics()["wick_calls_total"], self.calls, "the model ran")

    def assert_refused(self, response: tuple[int, str], status: int, cause: str, field: str | None = None) -> None:
        with self.subTest(cause):
            self.assertEqual(response[0], status)
            self.assertLess(len(response[1]), 500)
            error = json.loads(response[1])["error"]
            self.assertIn(cause, error.pop("message"))
            self.assertEqual(error, {"type": "invalid_request_error", "param": field, "code": None})

    def test_unreadable_bodies(self) -> None:
        for body, cause in [
            (b"", "body is empty"),
            (b'{"input": "a', "not valid JSON: parse error at line 1, column 13"),
            (b'{"input": "' + b"a" * 100_000, "missing closing quote"),
            (b'{"input": "\\ud800"}', "surrogate"),
            (b'{"input": ' + b"9" * 1000 + b"}", "number overflow"),
            (b'{"input": "caf\xe9"}', "not valid UTF-8"),
            ('{"input": "a"}'.encode("utf-16-le"), "Send UTF-8"),
            (b'["a"]', "must be a JSON object, not array"),
            (b"[" * MOST_BYTES, "nested more than 8 levels"),
            (b"[" + b"{}," * 300_000 + b"{}]", "more than 4096 values"),
        ]:
            self.assert_refused(self.server.send("POST", PATH, body), 400, cause)

    def test_bad_fields(self) -> None:
        for field, value, cause in [
            ("input", None, "input is missing"),
            ("input", "", "input is an empty string"),
            ("input", ["a", ""], "input[1] is an empty string"),
            ("input", ["a", None], "input[1] must be a string, not null"),
            ("input", {"text": "a"}, "input must be a string, not object"),
            ("input", [[5, 6]], "token ids"),
            ("input", [], "has 0 texts"),
            ("input", ["a"] * 129, "has 129 texts. It must have 1 to 128"),
            ("input", ["a", text_of(MOST_TOKENS + 1)], f"input[1] is longer than the model's limit of {MOST_TOKENS}"),
            ("encoding_format", "hex", '"float" or "base64"'),
            ("dimensions", WIDTH - 1, f"dimensions must be the number {WIDTH}"),
            ("model", 5, "model must be a string"),
        ]:
            self.assert_refused(
                self.server.send("POST", PATH, json.dumps({"input": "a", field: value})), 400, cause, field
            )

    def test_large_bodies(self) -> None:
        for body in [b" " * (MOST_BYTES + 1), b" " * (20 * MOST_BYTES), iter([b" " * MOST_BYTES] * 8)]:
            self.assert_refused(self.server.send("POST", PATH, body), 413, f"limit of {MOST_BYTES} bytes")
        self.assert_refused(self.server.send("POST", PATH, None, {"Content-Length": str(1 << 50)}), 413, "limit")

    def test_bad_http(self) -> None:
        send = self.server.send
        self.assert_refused(send("GET", "/embeddings"), 404, "POST /v1/embeddings")
        self.assert_refused(send("GET", PATH), 405, "takes only POST")
        self.assert_refused(send("POST", "/metrics", "{}"), 405, "takes only GET")
        self.assert_refused(send("POST", PATH, "{}", {"Content-Encoding": "gzip"}), 415, "compressed")
        self.assert_refused(send("POST", PATH, "{}", {"Content-Type": "multipart/form-data; boundary=x"}), 415, "form")
        self.assert_refused(send("POST", PATH, None, {"Content-Length": "many"}), 400, "not valid HTTP")


class Life(Case):
    def test_truncate_keeps_the_start_of_a_long_text(self) -> None:
        server = self.start("--truncate", "--threads", "2")
        self.assertEqual(
            server.answer(input=text_of(MOST_TOKENS) + " a cat"), server.answer(input=text_of(MOST_TOKENS))
        )

    def test_sigterm_lets_a_request_in_progress_finish(self) -> None:
        server = self.start("--stop-timeout", "3600")
        body = b'{"input": "a cat"}'
        expected = server.send("POST", PATH, body)[1]
        with socket.create_connection(("127.0.0.1", server.port)) as client, server.connect() as idle:
            idle.connect()
            client.sendall(
                f"POST {PATH} HTTP/1.1\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode()
            )
            self.assertIn(b"100 Continue", client.recv(100))
            server.process.send_signal(signal.SIGTERM)
            with contextlib.suppress(ConnectionError):
                while True:
                    server.send("GET", "/healthz")
                    time.sleep(0.01)
            client.sendall(body)
            with client.makefile("rb") as reader:
                answer = reader.read().decode()
            self.assertEqual(server.process.wait(60), 0)
        self.assertIn("Connection: close", answer)
        self.assertTrue(answer.endswith(expected))

    def test_a_failed_start_names_its_cause(self) -> None:
        taken = self.start("--eager").port
        for command, cause in [
            ([*COMMAND, "--eager", "--port", str(taken)], f"cannot listen on 127.0.0.1, port {taken}"),
            ([*COMMAND[:2], SCRATCH.name], "config.json"),
            ([*COMMAND, "--workers", "0"], "--workers"),
        ]:
            result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
