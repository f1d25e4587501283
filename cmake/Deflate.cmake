# Defines isopel::deflate, which is libdeflate and zlib. Older libdeflate has no CMake package.
find_package(ZLIB REQUIRED)
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(LIBDEFLATE_LIBRARY deflate REQUIRED)
if(NOT TARGET isopel::deflate)
  add_library(isopel::deflate INTERFACE IMPORTED GLOBAL)
  target_include_directories(isopel::deflate INTERFACE ${LIBDEFLATE_INCLUDE_DIR} ${ZLIB_INCLUDE_DIRS})
  target_link_libraries(isopel::deflate INTERFACE ${LIBDEFLATE_LIBRARY} ${ZLIB_LIBRARIES})
endif()
