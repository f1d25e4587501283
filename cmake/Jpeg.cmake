# IJG's libjpeg has the same names as libjpeg-turbo, but other pixels and fewer functions.
find_package(JPEG REQUIRED)

file(WRITE ${PROJECT_BINARY_DIR}/CMakeFiles/is_turbo.c "#include <stdio.h>
#include <jpeglib.h>
int main(void) { return LIBJPEG_TURBO_VERSION_NUMBER + (int)jpeg_skip_scanlines(NULL, 0); }
")
try_compile(is_turbo ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/CMakeFiles/is_turbo.c
            LINK_LIBRARIES JPEG::JPEG)
if(NOT is_turbo)
  message(FATAL_ERROR
          "isopel needs libjpeg-turbo, but ${JPEG_LIBRARIES} with the headers in "
          "${JPEG_INCLUDE_DIRS} is another libjpeg. Install libjpeg-turbo (with conda, in place "
          "of the package jpeg) or set JPEG_ROOT to where it is, and configure a new build folder.")
endif()
