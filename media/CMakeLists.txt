# The media module, which links FFmpeg so that the library need not. The library opens it at run
# time. This folder also builds alone, for the media wheel.
cmake_minimum_required(VERSION 3.22)
project(headrace_media LANGUAGES C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(FFMPEG QUIET IMPORTED_TARGET libavformat>=59.27 libavcodec>=59.37 libavutil>=57.28)
if(NOT FFMPEG_FOUND)
  message(NOTICE "Headrace: building without the media module, which needs FFmpeg 5.1 or later")
  return()
endif()

file(GLOB media_sources CONFIGURE_DEPENDS *.c)
add_library(headrace_media MODULE ${media_sources})
set_target_properties(headrace_media PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden
                                                LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
target_include_directories(headrace_media PRIVATE ../src)
target_compile_definitions(headrace_media PRIVATE _GNU_SOURCE)
target_link_libraries(headrace_media PRIVATE PkgConfig::FFMPEG m)
if(PROJECT_IS_TOP_LEVEL)
  return()
endif()

# Everything that holds the library's code looks for the module in its own folder.
foreach(folder python backends/triton tests/c tests/c/fuzz)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/${folder})
  file(CREATE_LINK ${CMAKE_BINARY_DIR}/libheadrace_media.so
       ${CMAKE_BINARY_DIR}/${folder}/libheadrace_media.so SYMBOLIC)
endforeach()
if(SKBUILD)
  install(TARGETS headrace_media DESTINATION headrace)
else()
  install(TARGETS headrace_media DESTINATION ${CMAKE_INSTALL_LIBDIR})
  install(TARGETS headrace_media DESTINATION ${CMAKE_INSTALL_LIBDIR}/tritonserver/backends/headrace)
endif()
