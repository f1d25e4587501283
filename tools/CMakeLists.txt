# Writes the Python stubs and docs/reference.md from the operation table. It is not installed.
add_executable(isopel_describe describe.c ../python/src/signature.c)
target_include_directories(isopel_describe PRIVATE ../python/src)
target_link_libraries(isopel_describe PRIVATE isopel)
set_target_properties(isopel_describe PROPERTIES OUTPUT_NAME isopel-describe
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
