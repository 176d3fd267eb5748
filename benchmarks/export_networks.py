"""Exports networks with random weights from PyTorch, for networks.py.

python benchmarks/export_networks.py FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn
from torch_mlir import fx
from torchvision import models


class FirstOutput(nn.Module):  # type: ignore[misc]
    def __init__(self, kind: Any, config: Any) -> None:
        super().__init__()
        self.model = kind.from_config(config, attn_implementation="eager")

    def forward(self, tokens: Any) -> Any:
        return self.model(input_ids=tokens, attention_mask=torch.ones_like(tokens))[0]


def calibrated(network: Any, image: Any) -> Any:
    """With batch norms that fit the weights, so that activations neither vanish nor blow up."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    network.train()(torch.randn(4, *image.shape[1:]))
    return network


def networks() -> Iterator[tuple[str, Any, Any]]:
    image, tokens = torch.randn(1, 3, 224, 224), torch.randint(0, 4096, (1, 128))
    hidden = nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU()
    yield "mlp", nn.Sequential(*hidden, nn.Linear(1024, 10), nn.Softmax(-1)), torch.randn(64, 784)
    for name in ("resnet18", "mobilenet_v2", "efficientnet_b0", "regnet_y_400mf", "squeezenet1_1"):
        yield name, calibrated(getattr(models, name)(), image), image

    common = {"vocab_size": 4096, "use_cache": False, "bos_token_id": 0, "eos_token_id": 0}
    bert = transformers.BertConfig(
        hidden_size=384,
        num_hidden_layers=6,
        num_attention_heads=12,
        intermediate_size=1536,
        **common,
    )
    yield "bert", FirstOutput(transformers.AutoModel, bert), tokens
    gpt2 = transformers.GPT2Config(n_layer=3, **common)
    yield "gpt2", FirstOutput(transformers.AutoModelForCausalLM, gpt2), tokens
    llama = transformers.LlamaConfig(
        hidden_size=512,
        num_hidden_layers=2,
        num_attention_heads=8,
        intermediate_size=1376,
        **common,
    )
    yield "llama", FirstOutput(transformers.AutoModelForCausalLM, llama), tokens


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    for name, network, example in networks():
        network.eval().requires_grad_(False)
        for layer in network.modules():
            layer._non_persistent_buffers_set.clear()  # torch-mlir cannot import those.
        np.savez(folder / name, input=example, output=network(example))
        onnx = folder / f"{name}.onnx"
        torch.onnx.export(network, (example,), onnx, external_data=False, verbose=False)
        module = fx.export_and_import(network, example, output_type="linalg-on-tensors")
        with open(folder / f"{name}.mlir", "w", encoding="utf-8") as file:
            module.operation.print(file=file)


if __name__ == "__main__":
    main()
