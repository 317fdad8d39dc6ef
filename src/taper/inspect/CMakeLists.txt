taper_library(inspect USES etdump gap ir measure pt2 session PRIVATE taper_cpu taper_identify taper_ops taper_pte taper_reference)

# The page's template becomes a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(READ page.html page)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/taper/inspect/page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)
