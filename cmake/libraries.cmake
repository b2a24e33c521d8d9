# Finds the libraries that the core uses, and links it to them.
set(debian_packages "libjpeg-dev libpng-dev libdeflate-dev libwebp-dev libtiff-dev libopenjp2-7-dev"
                    "libjansson-dev libyyjson-dev librandom123-dev pkg-config"
                    "libexpat1-dev libsodium-dev libcurl4-openssl-dev libflac-dev liblz4-dev")
list(JOIN debian_packages " " debian_packages)

find_package(Threads REQUIRED)
find_package(JPEG)
find_package(PNG)
find_package(ZLIB)
find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(OTHERS IMPORTED_TARGET libwebp libwebpdemux libtiff-4>=4.5 libopenjp2 jansson
                    yyjson>=0.10 expat libsodium libdeflate flac liblz4)
endif()
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
# libcurl itself is opened at run time.
find_path(CURL_INCLUDE_DIR curl/curl.h)
if(NOT JPEG_FOUND OR NOT PNG_FOUND OR NOT ZLIB_FOUND OR NOT OTHERS_FOUND OR NOT RANDOM123_INCLUDE_DIR
   OR NOT CURL_INCLUDE_DIR)
  message(FATAL_ERROR "A library that Headrace needs is missing. On Debian or Ubuntu: "
                      "apt-get install ${debian_packages}\n"
                      "Where the distribution lacks libyyjson-dev, run tools/install-yyjson.")
endif()

target_include_directories(headrace_core SYSTEM PUBLIC ${RANDOM123_INCLUDE_DIR} ${CURL_INCLUDE_DIR})
target_link_libraries(headrace_core PUBLIC JPEG::JPEG PNG::PNG ZLIB::ZLIB PkgConfig::OTHERS
                                           Threads::Threads m ${CMAKE_DL_LIBS})
# These libraries' headers lack their versions.
target_compile_definitions(headrace_core PRIVATE HR_WEBP_VERSION="${OTHERS_libwebp_VERSION}"
  HR_TIFF_VERSION="${OTHERS_libtiff-4_VERSION}" HR_OPENJPEG_VERSION="${OTHERS_libopenjp2_VERSION}")
