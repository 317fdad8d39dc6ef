taper_library(options USES support PRIVATE simdjson::simdjson)
