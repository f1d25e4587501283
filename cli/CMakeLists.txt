file(GLOB sources CONFIGURE_DEPENDS *.c steps/*.c)

add_executable(isopel_cli ${sources})
target_include_directories(isopel_cli PRIVATE . ../src)
find_package(Threads REQUIRED)
target_link_libraries(isopel_cli PRIVATE isopel Threads::Threads m)
set_target_properties(isopel_cli PROPERTIES OUTPUT_NAME isopel
                                            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
