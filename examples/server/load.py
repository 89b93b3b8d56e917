"""Puts the embedding server under mixed load from wrk, with wick and with --eager, and checks every answer.

It starts each server itself, on a free loopback port. It exits with 1 after a wrong answer, a 5xx, a socket error or
an unclean stop.
"""

import argparse
import contextlib
import dataclasses
import http.client
import json
import math
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

PATH = "/v1/embeddings"
GOOD_REQUESTS = 120
MEMORY_SAMPLES = 10
MOST_EAGER_SECONDS = 120  # Enough for a baseline.
BAD_REQUESTS = [
    (400, b'{"input": "unfinished'),
    (400, b'{"input": "caf\xe9"}'),
    (400, b'{"input": []}'),
    (400, b'{"input": [101, 102]}'),
    (400, b'{"input": ' + b"[" * 5000),
    (400, json.dumps({"input": ["a"] * 129}).encode()),
    (400, json.dumps({"input": "a " * 2000}).encode()),
    (413, json.dumps({"input": "a" * (1 << 20)}).encode()),
]


@dataclasses.dataclass
class Server:
    process: subprocess.Popen[str]
    port: int

    def fetch(self, path: str, body: bytes | None = None) -> str:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, body)
            response = connection.getresponse()
            text = response.read().decode()
        if response.status != http.HTTPStatus.OK:
            sys.exit(f"{path} answered {response.status}: {text}")
        return text

    def resident_megabytes(self) -> float:
        found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        return int(found[1]) / 1024 if found else math.nan


@dataclasses.dataclass
class Result:
    totals: dict[str, float]
    megabytes: list[float]
    metrics: str

    @property
    def rate(self) -> float:
        return self.totals["good"] / self.totals["seconds"]

    @property
    def has_failed(self) -> bool:
        return self.rate == 0 or any(self.totals[key] for key in ("wrong", "server_errors", "socket_errors"))


@contextlib.contextmanager
def running(command: list[str]) -> Iterator[Server]:
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", "0"], stdout=subprocess.PIPE, text=True) as child:
        try:
            found = re.search(r"127\.0\.0\.1:(\d+)", child.stdout.readline() if child.stdout else "")
            if not found:
                sys.exit("The server did not start.")
            yield Server(child, int(found[1]))
        finally:
            child.terminate()
            child.communicate()
    if child.returncode != 0:
        sys.exit(f"The server ended with status {child.returncode}.")


def make_requests(model: Path) -> list[list[str]]:
    """Mostly one short text, as queries are. A fifth have several, and lengths range up to the model's limit."""
    tokens = (model / "vocab.txt").read_text(encoding="utf-8").split()
    words = [token for token in tokens if token.isascii() and token.isalpha()]
    most_words = json.loads((model / "sentence_bert_config.json").read_bytes())["max_seq_length"] - 2
    generator = random.Random(0)

    def text() -> str:
        return " ".join(generator.choices(words, k=min(math.ceil(generator.lognormvariate(3, 1)), most_words)))

    return [[text() for _ in range(generator.randint(2, 8) if i % 5 == 0 else 1)] for i in range(GOOD_REQUESTS)]


def write_cases(path: Path, requests: list[list[str]], eager: Server) -> None:
    """Each text is embedded alone, so that a fault in batching or padding shows too."""

    def embedding(text: str) -> list[float]:
        return json.loads(eager.fetch(PATH, json.dumps({"input": text}).encode()))["data"][0]["embedding"]

    with path.open("wb") as file:
        for texts in requests:
            numbers = ",".join(str(number) for text in texts for number in embedding(text))
            file.write(f"200\t{numbers}\t{json.dumps({'input': texts if len(texts) > 1 else texts[0]})}\n".encode())
        file.writelines(b"%d\t\t%s\n" % bad for bad in BAD_REQUESTS)


def apply_load(server: Server, cases: Path, seconds: int, connections: int) -> Result:
    script = Path(__file__).with_suffix(".lua")
    options = [f"-t{connections}", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", "-s", str(script)]
    command = ["wrk", *options, f"http://127.0.0.1:{server.port}{PATH}", "--", str(cases)]
    megabytes = [server.resident_megabytes()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        for _ in range(MEMORY_SAMPLES):
            time.sleep(seconds / MEMORY_SAMPLES)
            megabytes.append(server.resident_megabytes())
        output = wrk.communicate()[0]
    if wrk.returncode != 0:
        sys.exit(f"wrk failed:\n{output}")
    return Result(json.loads(output.splitlines()[-1]), megabytes, server.fetch("/metrics"))


def print_results(wick: Result, eager: Result) -> None:
    def row(label: str, left: float, right: float, digits: int = 0) -> None:
        print(f"{label:<28}{left:>10.{digits}f}{right:>10.{digits}f}")

    print(f"{'':<28}{'wick':>10}{'eager':>10}")
    row("right answers a second", wick.rate, eager.rate, 1)
    for label, key, digits in [
        ("p50, ms", "p50_ms", 1),
        ("p99, ms", "p99_ms", 1),
        ("right answers", "good", 0),
        ("bad requests refused", "refused", 0),
        ("wrong answers", "wrong", 0),
        ("5xx", "server_errors", 0),
        ("socket errors", "socket_errors", 0),
    ]:
        row(label, wick.totals[key], eager.totals[key], digits)
    row("seconds", wick.totals["seconds"], eager.totals["seconds"])
    for i, (left, right) in enumerate(zip(wick.megabytes, eager.megabytes, strict=True)):
        row(f"resident MiB after {i / MEMORY_SAMPLES:.0%}", left, right, 1)
    if eager.rate > 0:
        print(f"\nwick answers {wick.rate / eager.rate:.2f}x as many requests a second.")
    print(*re.findall(r"^wick_(?:compiles|reference_runs|fallback_ops)_total .*", wick.metrics, re.MULTILINE), sep="\n")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to both servers.", allow_abbrev=False
    )
    parser.add_argument("server", type=Path, help="the embedding_server program")
    parser.add_argument("model", type=Path, help="the model's folder")
    parser.add_argument("--seconds", type=positive, default=60, help="of load (default: 60; eager gets at most 120)")
    parser.add_argument("--clients", type=positive, default=8, help="connections that wrk keeps busy (default: 8)")
    args, server_options = parser.parse_known_args()
    if not shutil.which("wrk"):
        parser.error("wrk is not on the PATH. Debian and Ubuntu have it as the package wrk.")
    if not args.server.is_file():
        parser.error(f"{args.server} is not a file.")

    command = [str(args.server.resolve()), "--model", str(args.model), *server_options]
    with tempfile.TemporaryDirectory() as folder:
        cases = Path(folder) / "cases"
        with running([*command, "--eager"]) as server:
            write_cases(cases, make_requests(args.model), server)
        results = []
        eager_seconds = min(args.seconds, MOST_EAGER_SECONDS)
        for name, flags, seconds in [("wick", [], args.seconds), ("eager", ["--eager"], eager_seconds)]:
            print(f"Loading {name} for {seconds} s", file=sys.stderr)
            with running(command + flags) as server:
                results.append(apply_load(server, cases, seconds, args.clients))
    print_results(results[0], results[1])
    return int(any(result.has_failed for result in results))


if __name__ == "__main__":
    sys.exit(main())
