# isopel-bench. nvJPEG and NPP are its peers where they are found: in the CUDA toolkit, or under
# CMAKE_PREFIX_PATH.
find_package(JPEG REQUIRED)
find_package(OpenMP COMPONENTS C)
if(NOT OpenMP_C_FOUND)
  message(STATUS "isopel: no benchmark (the compiler lacks OpenMP)")
  return()
endif()

add_executable(isopel-bench main.c measure.c images.c inputs.c report.c peer_libjpeg.c
               decode.c encode.c pipeline.c ops.c studies.c)
set_target_properties(isopel-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(isopel-bench PRIVATE isopel::isopel JPEG::JPEG OpenMP::OpenMP_C m)

# add_peer(NAME libraries...) compiles peer_NAME.c and sets BENCH_HAS_NAME, if all of it is there.
function(add_peer name)
  string(TOUPPER ${name} upper)
  set(found 0)
  if(isopel_gpu STREQUAL "cuda")
    find_path(${upper}_INCLUDE_DIR ${name}.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
              PATH_SUFFIXES targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
    set(paths "")
    foreach(library IN LISTS ARGN)
      # NVIDIA's wheels have only the versioned name.
      find_library(${library}_LIBRARY NAMES ${library} lib${library}.so.${CUDAToolkit_VERSION_MAJOR}
                   HINTS ${CUDAToolkit_LIBRARY_DIR})
      list(APPEND paths ${${library}_LIBRARY})
    endforeach()
    if("${paths};${${upper}_INCLUDE_DIR}" MATCHES "NOTFOUND")
      message(STATUS "isopel: the benchmark runs without ${name}, which was not found")
    else()
      set(found 1)
      target_sources(isopel-bench PRIVATE peer_${name}.c)
      target_include_directories(isopel-bench SYSTEM PRIVATE ${${upper}_INCLUDE_DIR})
      target_link_libraries(isopel-bench PRIVATE ${paths})
    endif()
  endif()
  target_compile_definitions(isopel-bench PRIVATE BENCH_HAS_${upper}=${found})
endfunction()

if(isopel_gpu STREQUAL "cuda")
  target_link_libraries(isopel-bench PRIVATE CUDA::cudart_static)
endif()
target_compile_definitions(isopel-bench PRIVATE BENCH_HAS_CUDA=$<STREQUAL:${isopel_gpu},cuda>)
add_peer(nvjpeg nvjpeg)
add_peer(npp nppc nppial nppicc nppidei nppif nppig nppitc)

if(TARGET isopel_video)
  target_sources(isopel-bench PRIVATE video.c)
  target_link_libraries(isopel-bench PRIVATE isopel::video PkgConfig::ffmpeg)
endif()
target_compile_definitions(isopel-bench PRIVATE BENCH_HAS_VIDEO=$<TARGET_EXISTS:isopel_video>)
