find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)

file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.c)
Python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI ${extension_sources})
target_link_libraries(_core PRIVATE headrace_core)
target_link_options(_core PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/extension/exports.map)
install(TARGETS _core DESTINATION headrace)

add_custom_target(stubs ALL
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_reference.py stubs stubs
          $<TARGET_FILE:_core>
  VERBATIM)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stubs/ DESTINATION headrace)

# The wheel carries these libraries, so it carries their licences.
foreach(package libjpeg62-turbo libjpeg-turbo8 libpng-dev libwebp-dev libtiff-dev
        libopenjp2-7-dev libjansson-dev libyyjson-dev libdeflate0 liblerc4 liblzma5 libzstd1
        librandom123-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${SKBUILD_METADATA_DIR}/licenses
          RENAME ${package}.txt OPTIONAL)
endforeach()
