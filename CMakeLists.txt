cmake_minimum_required(VERSION 3.22)
project(headrace VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Data loading and preprocessing for machine learning")

option(HEADRACE_CUDA "Build the GPU kernels, if nvcc is found" ON)
option(HEADRACE_MEDIA "Build the media module, if FFmpeg is found" ON)
option(HEADRACE_TESTS "Build the C tests" OFF)
set(HEADRACE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(GNUInstallDirs)

# Without contraction, float arithmetic rounds alike on every device. A plain char is unsigned on
# Arm unless the compiler is told otherwise.
add_compile_options(-Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
                    -Werror=implicit-function-declaration -Werror=incompatible-pointer-types
                    -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing
                    -fsigned-char)
if(HEADRACE_SANITIZE)
  add_compile_options(-g1 -fsanitize=${HEADRACE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${HEADRACE_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(.*/(x86|arm)/.*|device/(no_cuda|no_nvdec|cuda/.*))\\.c$")
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/*.cu)
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE C)

add_library(headrace_core OBJECT ${sources} ${kernel_sources})
target_include_directories(headrace_core PUBLIC include src)
target_compile_definitions(headrace_core PUBLIC _GNU_SOURCE PRIVATE HR_VERSION="${PROJECT_VERSION}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(GLOB_RECURSE avx2_sources CONFIGURE_DEPENDS src/*_avx2.c)
  set(avx2_options -mavx2 -mbmi2)
  # Skylake processors decode a loop anew each round if a branch in it crosses such a boundary.
  include(CheckCCompilerFlag)
  check_c_compiler_flag(-Wa,-mbranches-within-32B-boundaries CAN_PLACE_BRANCHES)
  if(CAN_PLACE_BRANCHES)
    list(APPEND avx2_options -Wa,-mbranches-within-32B-boundaries)
  endif()
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "${avx2_options}")
  target_sources(headrace_core PRIVATE ${avx2_sources})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  file(GLOB_RECURSE arm_sources CONFIGURE_DEPENDS src/*_neon.c src/*_crc32.c)
  set_source_files_properties(src/base/arm/checksum_crc32.c PROPERTIES
                              COMPILE_OPTIONS -march=armv8-a+crc)
  target_sources(headrace_core PRIVATE ${arm_sources})
endif()

include(cmake/libraries.cmake)
include(cmake/registry.cmake)
include(cmake/cuda.cmake)

add_subdirectory(backends/triton)
if(HEADRACE_MEDIA)
  add_subdirectory(media)
endif()

if(SKBUILD)
  add_subdirectory(python)
  return()
endif()

add_library(headrace SHARED)
target_link_libraries(headrace PRIVATE headrace_core)
target_include_directories(headrace INTERFACE include)
set_target_properties(headrace PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

foreach(example train serve)
  add_executable(${example} examples/${example}.c)
  target_link_libraries(${example} PRIVATE headrace)
endforeach()

file(RELATIVE_PATH prefix_from_pkgconfig "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_PREFIX}")
configure_file(cmake/headrace.pc.in headrace.pc @ONLY)
install(TARGETS headrace)
install(DIRECTORY include/headrace TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/headrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(HEADRACE_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
  file(GLOB variant_checks CONFIGURE_DEPENDS tests/c/variants/*.c)
  target_sources(test_variants PRIVATE ${variant_checks})
endif()
