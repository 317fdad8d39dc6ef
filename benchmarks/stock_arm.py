"""ExecuTorch's own flow for an Ethos-U, with its default settings.

    python -m benchmarks.stock_arm FOLDER TARGET OUT TOOLSET...     prints {"cpu_seconds", "cycles", "sram_bytes"}

Arm's packages come from the toolsets that `taper setup` installed, so imports are local.
The time starts after the imports and the loading of the archive.
"""

import csv
import json
import sys
import time
from pathlib import Path

from benchmarks.folder import ModelFolder


def measure(folder: ModelFolder, target: str, out: Path) -> dict[str, float]:
    import torch
    from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
    from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
    from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    torch.set_num_threads(1)
    inputs = tuple(map(torch.from_numpy, folder.inputs()))
    module = torch.export.load(folder.archive).module(check_guards=False)
    spec = EthosUCompileSpec(target)
    spec.dump_intermediate_artifacts_to(str(out))

    start = time.process_time()
    observed = prepare_pt2e(module, EthosUQuantizer(spec).set_global(get_symmetric_quantization_config()))
    with torch.no_grad():
        observed(*inputs)
    lowered = to_edge_transform_and_lower(
        torch.export.export(convert_pt2e(observed), inputs),
        partitioner=[EthosUPartitioner(spec)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )
    program = lowered.to_executorch()
    (out / "model.pte").write_bytes(program.buffer)
    seconds = time.process_time() - start

    # Each partition overwrites the summary of the one before.
    if len(program.executorch_program.execution_plan[0].delegates) != 1:
        sys.exit("ExecuTorch did not make one partition, so its figures are not known")
    (summary,) = out.rglob("*_summary_*.csv")
    (figures,) = csv.DictReader(summary.read_text().splitlines())
    return {
        "cpu_seconds": seconds,
        "cycles": float(figures["cycles_total"]),
        "sram_bytes": 1024 * float(figures["sram_memory_used"]),
    }


if __name__ == "__main__":
    sys.path += [str(path) for toolset in sys.argv[4:] for path in Path(toolset).glob("lib/*/site-packages")]
    print(json.dumps(measure(ModelFolder(Path(sys.argv[1])), sys.argv[2], Path(sys.argv[3]))))
