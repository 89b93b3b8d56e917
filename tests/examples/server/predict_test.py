"""The server on files that tests/pt2/export.py has written."""

import json
import os
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness

MODELS = Path(os.environ["MODELS"])
ROW = [0.5, -1, 2, 0.25, 3, -2, 1.5, 0]


def predict(server, inputs):
    status, text = server.send("POST", "/v1/predict", json.dumps({"inputs": inputs}))
    return status, json.loads(text)


def rows(number, count=1):
    return [[value + number + row for value in ROW] for row in range(count)]


class Predictions(harness.Case):
    def serve(self, name, *options):
        return self.start("--model", str(MODELS / name), *options)

    def output(self, server, inputs):
        status, answer = predict(server, inputs)
        self.assertEqual(status, 200, answer)
        return answer["outputs"]["output"]

    def together(self, server, requests):
        with ThreadPoolExecutor(len(requests)) as pool:
            return list(pool.map(lambda inputs: predict(server, inputs), requests))

    def test_answers_are_eagers_before_and_after_the_compile(self):
        for name in ("programs/mlp.pt2", "others/torchscript.pt"):
            server, eager = self.serve(name), self.serve(name, "--eager")
            expected = self.output(eager, [rows(0, 3)])
            for _ in range(2000):
                self.assert_close(self.output(server, {"input": rows(0, 3)}), expected)
                if server.metrics()["wick_compiled_ops_total"] > 0:
                    break
                time.sleep(0.01)
            metrics = server.metrics()
            self.assertGreater(metrics["wick_reference_runs_total"], 0)
            self.assertEqual(metrics["wick_compiles_total"], 1)

    def test_nested_inputs_and_outputs_go_by_their_paths(self):
        server = self.serve("programs/nested.pt2")
        described = json.loads(server.send("GET", "/v1/model")[1])
        self.assertEqual(described["inputs"][1]["name"], "batch.values.0")
        self.assertEqual(described["inputs"][0]["shape"][1], 3)
        inputs = {"x": [[1, 2, 3]], "batch.values.0": [[1, 1, 1]], "batch.values.1": ["NaN", "-Infinity"]}
        inputs |= {"batch.weight": [2, 2, 2], "repeats": 2, "pair.low": [1, 1], "pair.high": [4, 5]}
        expected = {"pair.low": [[1.5, 2, 2.5]], "pair.high": [3, 4], "list.0": [[3, 4, 5]] * 2}
        expected |= {"list.1": ["NaN", "-Infinity"], "list.2": None, "list.3": 3, "size": 2}
        self.assertEqual(predict(server, inputs), (200, {"outputs": expected}))

    def test_requests_that_arrive_together_share_a_call(self):
        server = self.serve("programs/mlp.pt2", "--batch-wait", "10000", "--batch-rows", "8")
        eager = self.serve("programs/mlp.pt2", "--eager")
        requests = [[rows(number, 2)] for number in range(4)]
        for round_number in (1, 2):
            for inputs, (_, answer) in zip(requests, self.together(server, requests), strict=True):
                self.assert_close(answer["outputs"]["output"], self.output(eager, inputs))
            self.assertEqual(server.metrics()["wick_calls_total"], round_number + 1)  # One checks the first batch.

    def test_a_lone_request_is_answered_after_the_wait(self):
        self.assertEqual(len(self.output(self.serve("programs/mlp.pt2", "--batch-wait", "5"), [rows(0)])), 1)

    def test_one_bad_request_does_not_fail_its_batch(self):
        server = self.serve("programs/asserts.pt2", "--batch-wait", "10000", "--batch-rows", "2")
        (good, answer), (bad, refusal) = self.together(server, [[rows(0)], [rows(500)]])
        self.assertEqual((good, bad), (200, 400))
        self.assertEqual(answer["outputs"]["output"], [[2 * value for value in ROW]])
        self.assertIn("the input is too large", refusal["error"]["message"])

    def test_rows_that_depend_on_each_other_are_not_batched(self):
        server = self.serve("programs/across_rows.pt2", "--batch-wait", "10000", "--batch-rows", "2")
        for _, answer in self.together(server, [[rows(0)], [rows(1)]]):
            self.assertEqual(answer["outputs"]["output"], [[1] * 8])

    def test_bad_requests_name_their_cause(self):
        server = self.serve("programs/mlp.pt2")
        for inputs, cause in (
            (None, "inputs must be an object or an array with the model's inputs: input"),
            ({"x": rows(0)}, "none of the model's"),
            ({}, 'the input "input" is missing'),
            ([[[1, 2], [3]]], "rows of different lengths"),
            ([[["a"] * 8]], "no float32"),
            ([{"dtype": "int8", "data": [[300] * 8]}], "no int8"),
            ([{"dtype": "float64", "data": rows(0)}], "must have the dtype Float"),
            ([rows(0, 65)], 'dimension 0 of the input "input" is 65'),
            ([[[[[[[[[[[[1]]]]]]]]]]]], "nested more than"),
        ):
            status, answer = predict(server, inputs)
            self.assertEqual(status, 400)
            self.assertIn(cause, answer["error"]["message"])
        self.assertEqual(server.send("POST", harness.PATH, "{}")[0], 404)

    def test_it_does_not_start_on_what_it_cannot_serve(self):
        for name, options, cause in (
            ("others/weights.safetensors", [], "a safetensors file"),
            ("programs/large.pt2", ["--batch-wait", "1"], "one dynamic first dimension"),
        ):
            command = [os.environ["SERVER"], "--model", MODELS / name, "--port", "0", *options]
            result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
            self.assertEqual(result.returncode, 1)
            self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    if not MODELS.exists():
        sys.exit(77)
    unittest.main()
