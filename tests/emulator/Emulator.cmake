# Included by src/CMakeLists.txt: compiles the kernels as C++ for the host.
set(emulator ${CMAKE_CURRENT_LIST_DIR})
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)
target_sources(isopel_objects PRIVATE ${kernel_sources} ${emulator}/gpu_emulated.c
                                      ${emulator}/scheduler.c)
target_include_directories(isopel_objects PRIVATE ${emulator}/..)
target_compile_definitions(isopel_objects PRIVATE PEL_HAS_GPU=1 PEL_EMULATED_GPU=1)

# A GPU faults on a misaligned access. Fibers switch stacks behind AddressSanitizer's back.
set(kernel_options -O1 -fno-strict-aliasing -fwrapv -fno-exceptions -Wno-unknown-pragmas
    -Wno-maybe-uninitialized -fsanitize=alignment -fno-sanitize-recover=all --param=asan-stack=0)
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS "${kernel_options}")
set_source_files_properties(${emulator}/scheduler.c PROPERTIES COMPILE_OPTIONS --param=asan-stack=0)
list(APPEND dependencies ubsan)
