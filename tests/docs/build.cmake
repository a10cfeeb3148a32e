add_test(NAME docs_settings COMMAND ${PROJECT_SOURCE_DIR}/scripts/settings-page --check)
add_test(NAME docs_chart COMMAND ${PROJECT_SOURCE_DIR}/bench/chart --check)
