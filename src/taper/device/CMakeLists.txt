taper_library(device USES options work PRIVATE taper_identify taper_inspect taper_pte taper_qnn_provider taper_sdk)
