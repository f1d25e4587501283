# The Python package: importable from <build>/python, and what a wheel holds.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
set(free_threaded "")
if(Python_EXECUTABLE)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
                  "import sysconfig; print(sysconfig.get_config_var('Py_GIL_DISABLED') or '', end='')"
                  OUTPUT_VARIABLE free_threaded)
endif()
set(obstacle "")
if(free_threaded)
  set(obstacle "${Python_EXECUTABLE} is free-threaded and lacks the stable ABI: use a Python with the GIL")
elseif(NOT Python_FOUND)
  set(obstacle "it needs Python 3.11 or newer, with its headers: install python3-dev")
endif()
if(obstacle AND SKBUILD)
  message(FATAL_ERROR "isopel: no Python module, because ${obstacle}")
elseif(obstacle)
  message(STATUS "isopel: no Python module, because ${obstacle}")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/isopel)
add_custom_target(isopel_package)

# SHARED, not MODULE, because the video extension links to the core one.
function(isopel_extension target name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${target} SHARED ${sources})
  add_dependencies(isopel_package ${target})
  target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030B0000)
  target_compile_options(${target} PRIVATE ${isopel_planning_options})
  target_include_directories(${target} PRIVATE src)
  target_link_libraries(${target} PRIVATE Python::Module ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX "" SUFFIX .abi3.so
                                             LIBRARY_OUTPUT_DIRECTORY ${package})
endfunction()

isopel_extension(isopel_python _core src isopel)

# On its own, so that the package still imports where FFmpeg is missing.
if(TARGET isopel_video AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/src/video)
  isopel_extension(isopel_python_video _video src/video isopel_video)
  target_link_libraries(isopel_python_video PRIVATE isopel_python isopel)
endif()

set(stubs ${package}/_operations.pyi)
add_custom_command(OUTPUT ${stubs} COMMAND isopel_describe stubs > ${stubs} DEPENDS isopel_describe)
add_custom_target(isopel_stubs ALL DEPENDS ${stubs})
add_dependencies(isopel_package isopel_stubs)

file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/isopel
     isopel/*.py isopel/*.pyi isopel/py.typed)
foreach(file ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/isopel/${file} ${package}/${file} SYMBOLIC)
endforeach()
