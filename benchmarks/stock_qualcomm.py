"""ExecuTorch's own export for Qualcomm's NPU, with the libraries that `taper setup qnn` installed.

QNN_SDK_ROOT=... python -m benchmarks.stock_qualcomm FOLDER fp16|int8     prints how many operators stay on the CPU
"""

import operator
import sys
from pathlib import Path

from benchmarks.folder import ModelFolder


def count_fallbacks(folder: ModelFolder, quantizes: bool) -> int:
    import torch
    from executorch.backends.qualcomm.quantizer.quantizer import QnnQuantizer, QuantDtype
    from executorch.backends.qualcomm.serialization.qc_schema import QcomChipset
    from executorch.backends.qualcomm.utils import utils
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    inputs = tuple(map(torch.from_numpy, folder.inputs()))
    module = torch.export.load(folder.archive).module()
    if quantizes:
        quantizer = QnnQuantizer()
        quantizer.set_default_quant_config(QuantDtype.use_8a8w, is_conv_per_channel=True)
        module = prepare_pt2e(module, quantizer)
        module(*inputs)
        module = convert_pt2e(module)
    options = utils.generate_htp_compiler_spec(use_fp16=not quantizes)
    specs = utils.generate_qnn_executorch_compiler_spec(soc_model=QcomChipset.SM8650, backend_options=options)
    lowered = utils.to_edge_transform_and_lower_to_qnn(module, inputs, specs)
    plumbing = (operator.getitem, torch.ops.higher_order.executorch_call_delegate)
    nodes = lowered.exported_program().graph.nodes
    count = sum(node.op == "call_function" and node.target not in plumbing for node in nodes)
    lowered.to_executorch()
    return count


if __name__ == "__main__":
    print("\nfallbacks:", count_fallbacks(ModelFolder(Path(sys.argv[1])), sys.argv[2] == "int8"))
