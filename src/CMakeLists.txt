find_package(Threads REQUIRED)
include(../cmake/Jpeg.cmake)
include(../cmake/Deflate.cmake)

set(folders core ops codecs recipe io loader)
list(TRANSFORM folders APPEND "/*.c" OUTPUT_VARIABLE host_patterns)
list(TRANSFORM folders APPEND "/*.cu" OUTPUT_VARIABLE kernel_patterns)
file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS ${host_patterns})
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS ${kernel_patterns})
list(FILTER host_sources EXCLUDE REGEX "/gpu_(cuda|absent)\\.c$")
list(FILTER kernel_sources EXCLUDE REGEX "/gpu_probe\\.cu$")

add_library(isopel_objects OBJECT ${host_sources})
target_include_directories(isopel_objects PRIVATE . ../include)
# Lets float arithmetic under a condition vectorise. No result changes.
set_source_files_properties(ops/color/color_cpu.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
set(planning_sources ${host_sources})
list(FILTER planning_sources INCLUDE REGEX "/src/(core|ops|recipe)/")
set_property(SOURCE ${planning_sources} APPEND PROPERTY COMPILE_OPTIONS ${isopel_planning_options})
target_link_libraries(isopel_objects PRIVATE JPEG::JPEG isopel::deflate)
set(dependencies JPEG::JPEG isopel::deflate Threads::Threads ${CMAKE_DL_LIBS} m)

# Host code calls a launcher as `if (PEL_HAS_GPU && queue->on_gpu)`, which needs no definition of it
# in a build without kernels.
if(isopel_gpu STREQUAL "cuda")
  target_sources(isopel_objects PRIVATE core/gpu_cuda.c core/gpu_probe.cu ${kernel_sources})
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
  set_source_files_properties(core/gpu_probe.cu PROPERTIES COMPILE_DEFINITIONS
                              "PEL_ARCHITECTURES=\"${architectures}\"")
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE toolkit_headers)
  set_property(SOURCE core/gpu_cuda.c APPEND PROPERTY COMPILE_OPTIONS ${toolkit_headers})
  target_compile_definitions(isopel_objects PRIVATE PEL_HAS_GPU=1)
  list(APPEND dependencies CUDA::cudart_static)
elseif(isopel_gpu STREQUAL "emulated")
  include(../tests/emulator/Emulator.cmake)
else()
  target_sources(isopel_objects PRIVATE core/gpu_absent.c)
  target_compile_definitions(isopel_objects PRIVATE PEL_HAS_GPU=0)
  # The host code behind such a test is unreachable too, and the linker drops it.
  target_compile_options(isopel_objects PRIVATE -ffunction-sections)
  list(APPEND dependencies -Wl,--gc-sections)
endif()

add_library(isopel SHARED $<TARGET_OBJECTS:isopel_objects>)
add_library(isopel_static STATIC $<TARGET_OBJECTS:isopel_objects>)
foreach(library isopel isopel_static)
  add_library(isopel::${library} ALIAS ${library})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${dependencies})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME isopel)
endforeach()
set_target_properties(isopel PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(isopel PRIVATE LINKER:-Bsymbolic-functions,--exclude-libs,ALL,--gc-sections)

include(Libraries.cmake)
include(Optional.cmake)
