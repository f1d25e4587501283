# Options and steps are built apart, for the fuzzer.
file(GLOB option_sources CONFIGURE_DEPENDS arguments.c parse.c step.c steps/*.c)
add_library(isopel_cli_options OBJECT ${option_sources})
target_include_directories(isopel_cli_options PRIVATE . ../src ../include)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${option_sources})

add_executable(isopel_cli ${sources} $<TARGET_OBJECTS:isopel_cli_options>)
target_include_directories(isopel_cli PRIVATE . ../src)
find_package(Threads REQUIRED)
target_link_libraries(isopel_cli PRIVATE isopel Threads::Threads m)
set_target_properties(isopel_cli PROPERTIES OUTPUT_NAME isopel
                                            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
