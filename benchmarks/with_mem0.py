"""mem0's side of benchmarks.recall, which runs it in an environment of its own.

That needs: pip install mem0ai==2.2.1 fastembed spacy, and spaCy's model en_core_web_sm.
"""

import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

from benchmarks.recall import TOP, ask, read

os.environ.update(
    MEM0_TELEMETRY="False", HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
)

import numpy
import onnxruntime
from fastembed import SparseTextEmbedding
from huggingface_hub import hf_hub_download
from mem0 import Memory
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"


class MiniLM:
    """On one thread, since idle threads spin and would count against mem0."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(256)

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        ids = numpy.array([self.tokenizer.encode(text).ids])
        inputs = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        mean = self.session.run(None, inputs)[0][0].mean(axis=0)
        return (mean / numpy.linalg.norm(mean)).tolist()

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> list[list[float]]:
        return [self.embed(text) for text in texts]


def open_memory(home: Path, embedder: MiniLM, keywords: SparseTextEmbedding) -> Memory:
    home.mkdir()
    config = {
        "vector_store": {
            "provider": "qdrant",
            "config": {"path": str(home / "qdrant"), "embedding_model_dims": 384},
        },
        "history_db_path": str(home / "history.db"),
    }
    # With infer=False no language model is called, so none is made.
    with (
        patch("mem0.memory.main.EmbedderFactory.create", return_value=embedder),
        patch("mem0.memory.main.LlmFactory"),
    ):
        memory = Memory.from_config(config)
    memory.vector_store._bm25_encoder = keywords
    return memory


def main(folder: Path, home: Path) -> None:
    embedder, memories = MiniLM(), {}
    # This "model" is only a list of stop words. It gets the list that the other two use.
    keywords = SparseTextEmbedding(
        "Qdrant/bm25", specific_model_path=str(home), stopwords=set((home / "stop-words").read_text().split())
    )
    for agent, records in read(folder, "records").items():
        memories[agent] = open_memory(home / f"mem0-{agent}", embedder, keywords)
        for record in records:
            memories[agent].add(record["text"], user_id=agent, metadata={"turn": record["id"]}, infer=False)

    def search(agent: str, query: str) -> list[str]:
        found = memories[agent].search(query, top_k=TOP, filters={"user_id": agent})
        return [one["metadata"]["turn"] for one in found["results"]]

    search(next(iter(memories)), "Loads spaCy's models, which is no part of a search.")
    answers = {"mem0": ask(folder, search)}
    for memory in memories.values():
        memory.vector_store._bm25_encoder = False
    with (
        patch("mem0.memory.main.lemmatize_for_bm25", str),
        patch("mem0.memory.main.extract_entities", lambda _: []),
    ):
        answers["mem0 without its extras"] = ask(folder, search)
    (home / "mem0.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
