taper_library(ops FOLDERS core aten USES kernels ir)
# Operators have PyTorch's names, and so do their parameters: `index`, `mean`, `pad`.
target_compile_options(taper_ops PRIVATE -Wno-shadow)
