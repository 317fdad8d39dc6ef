"""Decodes SmolLM2-135M greedily with a static key-value cache, and checks the tokens against PyTorch's.

    tools/build tests && "$(tools/environment test)" examples/smollm2/decode.py FOLDER [-- COMPILE FLAGS]

Python only exports and tokenizes. `taper` compiles the two archives into one file, and generate.cpp runs it.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE_LENGTH = 128
PROGRAMS = Path(__file__).resolve().parents[2] / "build/bin"


class NextToken(nn.Module):
    """Writes the tokens that start at `position` to the cache, and scores the one after them."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        model.generation_config.update(use_cache=True, cache_implementation="static")
        self.cached = TorchExportableModuleWithStaticCache(model, batch_size=1, max_cache_len=CACHE_LENGTH)

    def forward(self, tokens: Tensor, position: Tensor) -> Tensor:
        return self.cached(input_ids=tokens, cache_position=position[None])[0, -1]


def export(model: nn.Module, folder: Path) -> None:
    step = NextToken(model).eval()
    any_length = ({1: torch.export.Dim("length", min=1, max=CACHE_LENGTH - 1)}, None)
    for method, length, shapes in (("prefill", 4, any_length), ("decode", 1, None)):
        inputs = (torch.ones(1, length, dtype=torch.int64), torch.tensor(0))
        program = torch.export.export(step, inputs, dynamic_shapes=shapes)
        step.cached.static_cache.reset()  # Tracing moves the cache's counter, and the methods must start alike.
        torch.export.save(program, folder / f"{method}.pt2")


def main() -> int:
    parser = argparse.ArgumentParser(description="Decodes SmolLM2-135M in Taper and in PyTorch.")
    parser.add_argument("folder", type=Path, help="keeps the archives and the program")
    parser.add_argument("flags", nargs="*", help="for taper compile")
    parser.add_argument("--prompt", default="A taper is a thin candle, and")
    parser.add_argument("--count", type=int, default=32)
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval()
    prompt = tokenizer(args.prompt).input_ids
    generated = model.generate(torch.tensor([prompt]), max_new_tokens=args.count, do_sample=False, eos_token_id=[])
    expected = generated[0, len(prompt) :].tolist()

    args.folder.mkdir(parents=True, exist_ok=True)
    if not (args.folder / "decode.pt2").exists():
        export(model, args.folder)
    methods = [f"{method}={args.folder / method}.pt2" for method in ("prefill", "decode")]
    program = args.folder / "smollm2.pte"
    subprocess.run([PROGRAMS / "taper", "compile", *methods, "-o", program, *args.flags], check=True)
    command = [PROGRAMS / "generate", program, str(args.count), *map(str, prompt)]
    tokens = [int(word) for word in subprocess.check_output(command, text=True).split()]

    print(tokenizer.decode(prompt + tokens))
    print("These are PyTorch's tokens." if tokens == expected else f"PyTorch: {tokenizer.decode(prompt + expected)}")
    return int(tokens != expected)


if __name__ == "__main__":
    sys.exit(main())
