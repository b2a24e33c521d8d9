# conda-forge's compiler for the processor that tools/build-wheel names. Its sysroot has glibc 2.28.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR $ENV{WHEEL_PROCESSOR})
set(CMAKE_C_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-g++)

# This machine's own libraries must not be found.
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(ENV{PKG_CONFIG_LIBDIR} $ENV{CMAKE_PREFIX_PATH}/lib/pkgconfig)
unset(ENV{PKG_CONFIG_PATH})
