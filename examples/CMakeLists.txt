# isopel_example(NAME [libraries...]) builds NAME.c or NAME.cu into build/examples/NAME.
# tests/python/test_examples*.py run them and check what they write.
function(isopel_example name)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.c)
    add_executable(example_${name} ${name}.c)
  elseif(isopel_gpu STREQUAL "cuda")
    add_executable(example_${name} ${name}.cu)
  else()
    return()
  endif()
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE isopel::isopel ${ARGN})
endfunction()

isopel_example(blur_jpeg)
isopel_example(prewitt)

if(TARGET isopel_video)
  isopel_example(video_kernel isopel::video)
  isopel_example(video_motion isopel::video)
endif()
if(TARGET PkgConfig::egl)
  isopel_example(jpeg_texture isopel::gl PkgConfig::egl PkgConfig::opengl)
endif()
