taper_library(kernel_registry USES kernels PRIVATE taper_support)
