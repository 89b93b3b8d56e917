"""The program that MINILM names never writes over what it was given."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import tiny_model


class Output(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.model = self.folder / "model"
        tiny_model.write(self.model)
        self.sentences = self.folder / "sentences.txt"
        self.sentences.write_text("a cat\n")

    def run_minilm(self, output: Path | str) -> subprocess.CompletedProcess[str]:
        options = ["--model", "model", "--file", "sentences.txt", "--runs", "0", "--json", output]
        command = [os.environ["MINILM"], *options]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False, timeout=120)

    def assert_kept(self, output: Path | str, cause: str) -> None:
        with self.subTest(output):
            before = (self.folder / output).read_bytes()
            result = self.run_minilm(output)
            self.assertEqual((self.folder / output).read_bytes(), before)
            self.assertEqual(result.returncode, 1)
            self.assertIn(f"{output}: --json would overwrite {cause}", result.stderr)

    def links_to(self, target: Path) -> list[Path]:
        soft, hard = self.folder / "soft.json", self.folder / "hard.json"
        soft.symlink_to(target)
        hard.hardlink_to(target)
        return [soft, hard]

    def test_the_input_is_kept(self) -> None:
        for output in ["model/../sentences.txt", *self.links_to(self.sentences)]:
            self.assert_kept(output, "the sentences")

    def test_the_files_of_the_model_are_kept(self) -> None:
        unread = self.model / "1_Pooling" / "config.json"
        unread.parent.mkdir()
        unread.write_text("{}")
        blob = (self.model / "vocab.txt").rename(self.folder / "blob")
        (self.model / "vocab.txt").symlink_to(blob)
        for output in ["model/config.json", unread, blob, *self.links_to(self.model / "model.safetensors")]:
            self.assert_kept(output, "a file of the model")

    def test_earlier_output_and_other_files_are_replaced(self) -> None:
        (self.folder / "model.json").write_text("old")
        for output in ["model/out.json", "model/out.json", "model.json"]:
            self.assertEqual(self.run_minilm(output).returncode, 0)
            self.assertEqual([row["text"] for row in json.loads((self.folder / output).read_bytes())], ["a cat"])


if __name__ == "__main__":
    unittest.main()
