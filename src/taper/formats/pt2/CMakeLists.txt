taper_library(pt2 USES support PRIVATE taper_identify taper_pickle taper_zip simdjson::simdjson)
