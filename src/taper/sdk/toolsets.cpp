#include "taper/sdk/toolset.h"

namespace taper::sdk {

std::span<const Toolset> toolsets() {
  static const std::vector<Toolset> table = {
      // Arm.
      {.name = "tosa",
       .title = "Arm's TOSA reference model",
       .licence = "Apache-2.0",
       .targets = {"tosa", "ethos-u"},
       .packages = {"tosa-tools==2026.5.0"},
       .with_dependencies = false,
       .programs = {"tosa_reference_model"}},
      {.name = "vela",
       .title = "Arm's Vela compiler",
       .licence = "Apache-2.0",
       .targets = {"ethos-u"},
       .packages = {"ethos-u-vela==5.2.0"},
       .programs = {"vela"}},
      {.name = "vgf",
       .title = "Arm's model converter",
       .licence = "Apache-2.0 with the LLVM exception",
       .targets = {"vgf"},
       .packages = {"ai-ml-sdk-model-converter==0.11.0"},
       .programs = {"model-converter"}},
      {.name = "vgf-emulation",
       .title = "Arm's emulation layer for Vulkan",
       .licence = "Apache-2.0",
       .targets = {"vgf"},
       .packages = {"ai-ml-emulation-layer-for-vulkan==0.11.0", "ai-ml-sdk-scenario-runner==0.11.0",
                    "ai-ml-sdk-vgf-library==0.11.0"},
       .with_dependencies = false,
       .programs = {"vgf_dump", "emulation_layer", "scenario_runner"}},

      // NXP.
      {.name = "neutron",
       .title = "NXP's Neutron compiler",
       .licence = "NXP's proprietary licence",
       .targets = {"neutron"},
       .programs = {"neutron-converter"},
       .by_hand =
           "download the eIQ Neutron SDK from the eIQ Toolkit's page at nxp.com, and put its bin folder on the "
           "PATH or give --neutron-compiler SDK/bin/neutron-converter. With --neutron-compiler none, Taper stops "
           "at TFLite and writes a program that runs on this machine"},

      // For NVIDIA and Qualcomm.
      {.name = "onnxruntime",
       .title = "ONNX Runtime",
       .licence = "MIT",
       .targets = {"tensorrt", "qnn"},
       .packages = {"onnxruntime==1.32.0"},
       .with_dependencies = false},

      // NVIDIA.
      {.name = "tensorrt-rtx",
       .title = "NVIDIA's TensorRT-RTX builder",
       .licence = "NVIDIA's proprietary licence for TensorRT-RTX",
       .targets = {"tensorrt"},
       .packages = {"tensorrt-rtx-cu13-libs==1.7.1.116", "tensorrt-rtx-cu13-bindings==1.7.1.116"},
       .with_dependencies = false},
      {.name = "tensorrt-provider",
       .title = "NVIDIA's provider for ONNX Runtime (for use with an RTX GPU)",
       .licence = "Apache-2.0, with libraries under NVIDIA's proprietary licences for TensorRT-RTX and CUDA",
       .targets = {"tensorrt"},
       .packages = {"onnxruntime-ep-nv-tensorrt-rtx-cu13==0.5.0"},
       .with_dependencies = false},

      // Qualcomm.
      {.name = "qnn",
       .title = "Qualcomm's provider for ONNX Runtime, with its NPU compiler and simulator",
       .licence = "MIT, with libraries under Qualcomm's AI Stack License, which is in Qualcomm_LICENSE.pdf",
       .targets = {"qnn"},
       .packages = {"onnxruntime-qnn==2.7.0"},
       .with_dependencies = false},
  };
  return table;
}

}  // namespace taper::sdk
