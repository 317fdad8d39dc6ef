"""The measurements of quantized models."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from benchmarks import commands, onnx_int8, pt2e
from benchmarks.commands import PEER_PROGRAM, TAPER, json_of, output_of, time_in_peer, time_in_taper
from benchmarks.folder import ModelFolder
from benchmarks.peers import PEERS
from benchmarks.tables import Plan, Timer, compile_cost, heading, only, race, row

PT2E_PROGRAM = (sys.executable, "-m", "benchmarks.pt2e")
ACCURACY_PROGRAM = (sys.executable, "-m", "benchmarks.accuracy")
CONVOLUTIONAL = ("mobilenet_v2", "resnet18", "resnet50")


@cache
def with_int8_files(folder: ModelFolder) -> ModelFolder:
    """The folder, where a result is right if its error is at most 1.5 times that of ExecuTorch's int8 file."""
    program = folder.path / pt2e.PROGRAM
    if not program.exists():
        commands.progress(f"quantizing {folder.name} for ExecuTorch")
        output_of(*PT2E_PROGRAM, folder.path, folder.path)
    return replace(
        folder, tolerance=1.5 * json_of(*PEER_PROGRAM, "time", "executorch", program, folder.path, 1)["error"]
    )


def int8_latency(plan: Plan) -> Iterator[str]:
    def taper(archive: str, flags: Sequence[str], folder: ModelFolder) -> Timer:
        judged, file = with_int8_files(folder), plan.scratch / Path(archive).with_suffix(".pte")
        output_of(TAPER, "compile", folder.path / archive, "-o", file, *flags)
        return partial(time_in_taper, file, judged)

    def stock(folder: ModelFolder) -> Timer:
        return partial(time_in_peer, "executorch", folder.path / pt2e.PROGRAM, with_int8_files(folder))

    def onnx_peer(peer: str, folder: ModelFolder) -> Timer:
        file = folder.path / onnx_int8.FILE
        if not file.exists():
            output_of(sys.executable, "-m", "benchmarks.onnx_int8", commands.peer_file(peer, folder), file)
        # Without VNNI their sums saturate, so they are held only to an error below the signal.
        return partial(time_in_peer, peer, file, replace(folder, tolerance=1.0))

    entrants: dict[str, Callable[[ModelFolder], Timer]] = {
        "Taper, PT2E's archive": partial(taper, pt2e.ARCHIVE, ()),
        "Taper, `--quantize int8`": partial(taper, "model.pt2", ("--quantize", "int8")),
        "ExecuTorch + XNNPACK": stock,
    }
    entrants |= {PEERS[peer].title: partial(onnx_peer, peer) for peer in plan.peers if peer != "executorch"}
    return race(only(plan, CONVOLUTIONAL), "int8 latency", entrants)


def quantize_time(plan: Plan) -> Iterator[str]:
    explanation = (
        f"Seconds from the float archive to the int8 file, with one sample: Taper's best of {plan.rounds}, and one run "
        "of ExecuTorch's quantizer and lowering to XNNPACK. In brackets is how many times faster Taper is."
    )
    yield heading("Quantize and compile", explanation, "Model", "Taper, `--no-verify`", "Taper", "ExecuTorch")
    for folder in only(plan, CONVOLUTIONAL).folders():
        own = [compile_cost(plan, folder, "--quantize", "int8", *flags).seconds for flags in (["--no-verify"], [])]
        stock = commands.cost_of(*PT2E_PROGRAM, folder.path, folder.path).seconds
        yield row(folder.name, *(f"{seconds:.2f} ({stock / seconds:.0f})" for seconds in own), f"{stock:.1f}")


def quantized_error(plan: Plan) -> Iterator[str]:
    explanation = "Relative L2 distance from eager PyTorch in float, on other inputs than those that calibrated."
    for inputs, models in (("noise", CONVOLUTIONAL), ("photographs", CONVOLUTIONAL[1:]), ("sentences", ["minilm"])):
        for index, folder in enumerate(only(plan, models).folders()):
            errors = json_of(*ACCURACY_PROGRAM, "error", folder.path, inputs)
            if index == 0:
                yield heading(f"Quantization error on {inputs}", explanation, "Model", *errors)
            yield row(folder.name, *(f"{error:.3g}" for error in errors.values()))


def perplexity(plan: Plan) -> Iterator[str]:
    for folder in only(plan, ["smollm2_prefill"]).folders():
        explanation = "The file's size, and the perplexity on passages of 64 tokens from the Book of Ruth."
        yield heading("SmolLM2-135M", explanation, "Scheme", "MB", "Perplexity")
        for scheme, (size, value) in json_of(*ACCURACY_PROGRAM, "perplexity", folder.path).items():
            yield row(scheme, f"{size / 1e6:.0f}", f"{value:.2f}")


def decoding(plan: Plan) -> Iterator[str]:
    explanation = "Tokens a second of `examples/smollm2` over 64 tokens."
    yield heading("Decoding SmolLM2-135M", explanation, "Scheme", *(f"Threads: {count}" for count in plan.threads))
    folder, program = plan.cache / "smollm2_decoder", plan.scratch / "decoder.pte"
    output_of(commands.ROOT / "tools/build", "tests")
    if not (folder / "decode.pt2").exists():
        output_of(sys.executable, commands.ROOT / "examples/smollm2/decode.py", folder)

    def speed(threads: int) -> float:
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:threads]))
        command = ["taskset", "--cpu-list", cores, str(TAPER.with_name("generate")), str(program), "64", "49", "100"]
        return float(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[0])

    methods = [f"{method}={folder / method}.pt2" for method in ("prefill", "decode")]
    for scheme in ("float", "dynamic-int8", "int4"):
        flags = ["--quantize", scheme] * (scheme != "float")
        output_of(TAPER, "compile", *methods, "-o", program, "--no-verify", *flags)
        yield row(scheme, *(f"{max(speed(count) for _ in range(plan.rounds)):.0f}" for count in plan.threads))


QUANTIZED_TABLES: dict[str, Callable[[Plan], Iterator[str]]] = {
    "quantize-time": quantize_time,
    "int8-latency": int8_latency,
    "quantized-error": quantized_error,
    "perplexity": perplexity,
    "decoding": decoding,
}
