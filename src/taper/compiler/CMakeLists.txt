taper_library(compiler USES options passes support PRIVATE taper_backend_cpu taper_emit taper_import taper_ops taper_partition taper_pt2)
