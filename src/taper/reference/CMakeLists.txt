taper_library(reference USES ir PRIVATE taper_ops taper_kernel_registry)
