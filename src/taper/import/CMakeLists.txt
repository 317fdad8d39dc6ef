taper_library(import USES ir pt2 PRIVATE taper_ops simdjson::simdjson)
