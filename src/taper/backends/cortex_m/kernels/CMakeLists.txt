taper_library(cortex_m_kernels FREESTANDING USES cortex_m_format)
# Firmware is built for size, but its time is spent here.
target_compile_options(taper_cortex_m_kernels PRIVATE $<$<CONFIG:MinSizeRel>:-O2>)
