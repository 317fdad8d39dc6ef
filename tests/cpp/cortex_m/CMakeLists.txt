taper_test(cortex_m USES cortex_m_run support)
target_compile_definitions(cortex_m_test PRIVATE PROGRAM_FILE="${PROJECT_SOURCE_DIR}/tests/released/0.1.0/cortex-m.pte")
