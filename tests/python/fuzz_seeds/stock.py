"""Files as stock ExecuTorch writes them."""

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools import BundledProgram
from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
from executorch.devtools.bundled_program.serialize import serialize_from_bundled_program_to_flatbuffer
from executorch.exir import ExecutorchBackendConfig, to_edge, to_edge_transform_and_lower
from executorch.runtime import Runtime
from torch import nn
from torch.export import export

from fuzz_seeds import models
from helpers import Function


def for_xnnpack(program):
    return to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch()


def add_stock_files(seeds, folder):
    x = torch.randn(1, 2, 4, 5)
    network = export(models.network(), (x,))
    portable = to_edge(network, constant_methods={"ratios": [0.5, 2.0], "causal": True}).to_executorch()
    seeds.add("pte", "stock", portable.buffer)
    cases = [MethodTestSuite("forward", [MethodTestCase([x], [torch.zeros(1, 2)])])]
    seeds.add("pte", "bundle", serialize_from_bundled_program_to_flatbuffer(BundledProgram(portable, cases)))

    last = torch.channels_last
    convolution = export(nn.Conv2d(2, 2, 3).to(memory_format=last), (x.to(memory_format=last),))
    loop = export(Function(models.others()["map"][0]), (x[0, 0],))
    seeds.add("pte", "stock_channels_last", to_edge(convolution).to_executorch().buffer)
    seeds.add("pte", "stock_map", to_edge(loop).to_executorch().buffer)

    external = to_edge(network).to_executorch(ExecutorchBackendConfig(external_constants=True))
    linear = export(nn.Linear(5, 3), (x[0, 0],))
    for node in linear.graph.find_nodes(op="placeholder"):
        node.meta["custom"] = {"delegate_constant_tag": "weights"}
    for name, lowered in (("portable", external), ("xnnpack", for_xnnpack(linear))):
        (folder / name).mkdir()
        lowered.write_tensor_data_to_file(str(folder / name))
        data = next((folder / name).glob("*.ptd")).read_bytes()
        seeds.add_files("ptd", name, {"main.ptd": data, "model.pte": lowered.buffer})
    seeds.add("xnnpack", "stock", for_xnnpack(export(models.network(), (x,))).buffer)

    traced = Runtime.get().load_program(bytes(portable.buffer), enable_etdump=True, debug_buffer_size=4096)
    traced.load_method("forward").execute([x])
    dump, buffer = folder / "stock.etdp", folder / "stock.bin"
    traced.write_etdump_result_to_file(str(dump), str(buffer))
    files = {"main.etdp": dump.read_bytes(), "buffer.bin": buffer.read_bytes(), "model.pte": portable.buffer}
    seeds.add_files("etdump", "stock", files)
