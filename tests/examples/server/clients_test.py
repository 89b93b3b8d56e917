"""The embedding server, as OpenAI's and Prometheus's own Python clients see it."""

import sys
import unittest

try:
    import openai
    from prometheus_client.parser import text_string_to_metric_families
except ImportError as error:
    print(f"Skipped: {error}")
    sys.exit(77)

from harness import MODEL, Case


class Clients(Case):
    @classmethod
    def setUpClass(cls) -> None:
        cls.server = cls.start()
        cls.client = openai.OpenAI(
            base_url=f"http://127.0.0.1:{cls.server.port}/v1",
            api_key="unused",
            http_client=openai.DefaultHttpxClient(trust_env=False),  # No proxy.
        )
        cls.addClassCleanup(cls.client.close)

    def test_openai_gets_embeddings(self) -> None:
        texts = ["a cat sleeps", "Café"]
        for options in [{}, {"encoding_format": "float"}]:  # By default it asks for base64.
            answer = self.client.embeddings.create(model="minilm", input=texts, **options)
            self.assert_close([item.embedding for item in answer.data], self.server.embed(texts))
            self.assertEqual((answer.model, answer.usage.total_tokens), (MODEL.name, 8))

    def test_openai_raises_a_refusal_and_goes_on(self) -> None:
        with self.assertRaisesRegex(openai.BadRequestError, r"input\[1\] is an empty string") as caught:
            self.client.embeddings.create(model="minilm", input=["a", ""])
        self.assertEqual(caught.exception.param, "input")
        with self.assertRaisesRegex(openai.APIStatusError, "413.*larger than the limit"):
            self.client.embeddings.create(model="minilm", input="a" * (4 << 20))
        self.assertEqual(len(self.client.embeddings.create(model="minilm", input="a").data), 1)

    def test_prometheus_reads_the_metrics(self) -> None:
        self.server.embed("a cat")
        families = {item.name: item for item in text_string_to_metric_families(self.server.send("GET", "/metrics")[1])}
        self.assertGreater(families["wick_calls"].samples[0].value, 0)
        self.assertEqual(families["embedding_duration_seconds"].type, "histogram")
        self.assertEqual({item.type for item in families.values()}, {"counter", "gauge", "histogram"})


if __name__ == "__main__":
    unittest.main()
