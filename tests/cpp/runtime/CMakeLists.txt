taper_test(runtime USES runtime pte_writer session support)
