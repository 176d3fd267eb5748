"""Compares sentences with a pretrained model, which torch-mlir exports and Keel compiles.

    pip install torch torch-mlir transformers
    python examples/sentence_embeddings.py minilm.keel "A cat sleeps." "A kitten naps." "Rain."

The first run compiles the model for sentences of any length, checks it against PyTorch and saves
it. Later runs load that file.
"""

# pyright: reportMissingImports=false

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import transformers

import mlir.jit
from mlir import ir

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def compile_model(tokenizer: Any) -> mlir.jit.Kernels:
    import torch
    from torch_mlir import fx

    class Embedder(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = transformers.AutoModel.from_pretrained(MODEL, attn_implementation="eager")

        def forward(self, tokens: torch.Tensor) -> torch.Tensor:
            states = self.model(input_ids=tokens, attention_mask=torch.ones_like(tokens))[0]
            return torch.nn.functional.normalize(states.mean(1))

    network = Embedder().eval().requires_grad_(False)
    for layer in network.modules():
        layer._non_persistent_buffers_set.clear()  # torch-mlir cannot import those.

    example = tokenizer("Any sentence will do.", return_tensors="pt").input_ids
    length = torch.export.Dim("length", min=2, max=tokenizer.model_max_length)
    exported = fx.export_and_import(
        network, example, output_type="linalg-on-tensors", dynamic_shapes={"tokens": {1: length}}
    )
    # torch-mlir has a later MLIR of its own, whose bytecode this one cannot read.
    text = exported.operation.get_asm(enable_debug_info=True)
    kernels = mlir.jit.compile(ir.Module.parse(text, ir.Context()))

    other = tokenizer("This one is longer than the one that was traced.", return_tensors="pt")
    np.testing.assert_allclose(kernels.main(other.input_ids), network(other.input_ids), atol=1e-5)
    return kernels


def main() -> None:
    parser = argparse.ArgumentParser(description="Compares sentences by their meaning.")
    parser.add_argument("file", type=Path, help="where the compiled model is kept")
    parser.add_argument("query")
    parser.add_argument("sentences", nargs="+", help="to compare with the query")
    arguments = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    if not arguments.file.exists():
        compile_model(tokenizer).save(arguments.file)
    kernels = mlir.jit.load(arguments.file)

    def embed(sentence: str) -> Any:
        return kernels.main(tokenizer(sentence, truncation=True, return_tensors="np").input_ids)[0]

    query = embed(arguments.query)
    for sentence in arguments.sentences:
        print(f"{query @ embed(sentence):5.2f}  {sentence}")


if __name__ == "__main__":
    main()
