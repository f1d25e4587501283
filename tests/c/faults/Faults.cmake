# Links the allocation suites so that the library's requests for resources go through faults.c.
#
# The C library's functions are renamed in a copy of the archive. The linker's --wrap would catch
# the CUDA runtime's calls of them too, since that is linked statically.
set(renamed malloc calloc realloc aligned_alloc posix_memalign free pthread_create pthread_join)
list(TRANSFORM renamed REPLACE ".+" "--redefine-sym=\\0=faulty_\\0")
set(wrapped alloc free stream_create stream_destroy event_create event_destroy)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=pel_gpu_)

set(archive ${CMAKE_CURRENT_BINARY_DIR}/libisopel-faulty.a)
add_custom_command(OUTPUT ${archive} DEPENDS isopel_static VERBATIM
                   COMMAND ${CMAKE_OBJCOPY} ${renamed} $<TARGET_FILE:isopel_static> ${archive})
add_custom_target(isopel_faulty DEPENDS ${archive})

foreach(suite test_allocation test_table_allocation test_video_allocation)
  if(NOT TARGET ${suite})
    continue()
  endif()
  add_dependencies(${suite} isopel_faulty)
  target_sources(${suite} PRIVATE ${CMAKE_CURRENT_LIST_DIR}/faults.c)
  set_target_properties(${suite} PROPERTIES LINK_DEPENDS ${archive})
  target_link_options(${suite} PRIVATE ${wrapped}
                      LINKER:--whole-archive,${archive},--no-whole-archive)
endforeach()
