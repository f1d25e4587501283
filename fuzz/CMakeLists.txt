# With clang and "fuzzer-no-link" in ISOPEL_SANITIZE, the targets are libFuzzer programs; fuzz/run
# builds and runs them so. In every other build replay.c drives them, and takes the same arguments.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_test(NAME fuzz_seeds COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/seeds.py ${seeds})
set_tests_properties(fuzz_seeds PROPERTIES FIXTURES_SETUP fuzz_seeds LABELS fuzz)
add_custom_target(fuzzers)

# isopel_fuzzer(NAME RUNS SOURCE...) builds fuzz_NAME, and tests it on RUNS seeded mutations of what
# seeds.py generates for NAME.
function(isopel_fuzzer name runs)
  add_executable(fuzz_${name} ${ARGN})
  target_include_directories(fuzz_${name} PRIVATE ../src ../cli)
  target_link_libraries(fuzz_${name} PRIVATE isopel_static m)
  if(ISOPEL_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
  endif()
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=${runs} ${seeds}/${name})
  set_tests_properties(fuzz_${name} PROPERTIES FIXTURES_REQUIRED fuzz_seeds LABELS fuzz)
endfunction()

foreach(format pnm npy png)
  string(TOUPPER ${format} constant)
  isopel_fuzzer(${format} 20000 image_file.c)
  target_compile_definitions(fuzz_${format} PRIVATE FUZZED_FORMAT=PEL_FORMAT_${constant})
endforeach()
isopel_fuzzer(arguments 10000 arguments.c $<TARGET_OBJECTS:isopel_cli_options>)
isopel_fuzzer(exif 20000 exif.c)
isopel_fuzzer(metadata 10000 metadata.c)
isopel_fuzzer(jpeg 3000 jpeg.c ../tests/c/support/jpeg_samples.c)
target_include_directories(fuzz_jpeg PRIVATE ../tests/c)
