find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)

file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.c)
Python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI ${extension_sources})
target_link_libraries(_core PRIVATE headrace_core)
target_link_options(_core PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/extension/exports.map)
if(TARGET headrace_media)
  add_dependencies(_core headrace_media)
endif()
install(TARGETS _core DESTINATION headrace)

# The stubs come from running the extension, which a cross build cannot do.
set(HEADRACE_STUBS_FROM "" CACHE PATH "Another build of these sources, whose stubs to ship")
if(HEADRACE_STUBS_FROM)
  install(DIRECTORY ${HEADRACE_STUBS_FROM}/python/stubs/ DESTINATION headrace)
else()
  add_custom_target(stubs ALL
    COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_reference.py stubs stubs
            $<TARGET_FILE:_core>
    VERBATIM)
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stubs/ DESTINATION headrace)
endif()

set(HEADRACE_LICENCES "" CACHE PATH "The licences of the libraries that the wheel will carry")
if(HEADRACE_LICENCES)
  install(DIRECTORY ${HEADRACE_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
else()
  # Other builds use the system's shared libraries. Random123 is compiled in.
  install(FILES /usr/share/doc/librandom123-dev/copyright OPTIONAL
          DESTINATION ${SKBUILD_METADATA_DIR}/licenses/random123)
endif()
