# Compiles all kernels into one fatbin and embeds it. Nothing links against CUDA.
set(HEADRACE_FATBINS_FROM "" CACHE PATH "Another build of these sources, whose fatbins to embed")
if(HEADRACE_CUDA)
  find_program(NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(NOT HEADRACE_CUDA OR NOT NVCC)
  message(NOTICE "Headrace: building for the CPU only, without nvcc")
  target_sources(headrace_core PRIVATE src/device/no_cuda.c src/device/no_nvdec.c)
  return()
endif()

get_filename_component(nvcc_folder ${NVCC} REALPATH)
get_filename_component(nvcc_folder ${nvcc_folder} DIRECTORY)
find_path(CUDA_INCLUDE_DIR cuda.h REQUIRED HINTS ${nvcc_folder}/../include
          ${nvcc_folder}/../targets/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux/include)

# Machine code also runs on later GPUs of its major version. Any others compile the PTX.
set(architectures -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=compute_80)
execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
foreach(code sm_80 sm_90 sm_100 sm_120)
  if(known MATCHES "${code}\n")
    list(APPEND architectures -gencode arch=compute_80,code=${code})
  endif()
endforeach()

# Compiles NAME.cu of the build folder to a fatbin, which C finds as hr_NAME_image.
function(embed_fatbin name)
  set(source ${PROJECT_BINARY_DIR}/${name}.cu)
  set(fatbin ${PROJECT_BINARY_DIR}/${name}.fatbin)
  if(HEADRACE_FATBINS_FROM)
    set(fatbin ${HEADRACE_FATBINS_FROM}/${name}.fatbin)
  else()
    add_custom_command(
      OUTPUT ${fatbin}
      COMMAND ${NVCC} -fatbin -O3 -fmad=false --threads 0 ${ARGN} ${architectures}
              -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
              -Xcompiler=-idirafter,${RANDOM123_INCLUDE_DIR}
              -MD -MF ${fatbin}.d -o ${fatbin} ${source}
      DEPENDS ${source}
      DEPFILE ${fatbin}.d
      COMMENT "Compiling ${name}.cu for the GPU"
      VERBATIM)
  endif()

  set(embedding ${PROJECT_BINARY_DIR}/${name}_image.c)
  file(CONFIGURE OUTPUT ${embedding} CONTENT [[
__asm__(".pushsection .rodata\n.balign 16\n.globl hr_@name@_image\n.hidden hr_@name@_image\n"
        "hr_@name@_image:\n.incbin \"@fatbin@\"\n.popsection");
]] @ONLY)
  set_source_files_properties(${embedding} PROPERTIES OBJECT_DEPENDS ${fatbin})
  target_sources(headrace_core PRIVATE ${embedding})
endfunction()

list(JOIN kernel_sources "\"\n#include \"" included)
file(CONFIGURE OUTPUT kernel.cu CONTENT "#include \"@included@\"\n" @ONLY)
embed_fatbin(kernel -Xfatbin -compress-all)
# src/device/cuda/barrier.c says what this is for.
file(CONFIGURE OUTPUT empty.cu CONTENT "__global__ void nothing() {}\n")
embed_fatbin(empty)

file(GLOB cuda_sources CONFIGURE_DEPENDS src/device/cuda/*.c)
find_path(NVDEC_INCLUDE_DIR ffnvcodec/dynlink_nvcuvid.h)
if(NVDEC_INCLUDE_DIR)
  file(GLOB nvdec_sources CONFIGURE_DEPENDS src/device/cuda/nvdec/*.c)
  set(cuda_includes ${NVDEC_INCLUDE_DIR})
else()
  message(NOTICE "Headrace: building without NVDEC, whose headers are in libffmpeg-nvenc-dev")
  set(nvdec_sources src/device/no_nvdec.c)
endif()
target_sources(headrace_core PRIVATE ${cuda_sources} ${nvdec_sources})
# No other file may include CUDA's headers, so the rest compile as in a build for the CPU only.
list(APPEND cuda_includes ${CUDA_INCLUDE_DIR})
list(REMOVE_ITEM cuda_includes ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM cuda_includes PREPEND -isystem)
set_source_files_properties(${cuda_sources} ${nvdec_sources} src/device/nvtx.c PROPERTIES
                            COMPILE_OPTIONS "${cuda_includes}")
if(EXISTS ${CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
  set_source_files_properties(src/device/nvtx.c PROPERTIES COMPILE_DEFINITIONS HR_HAS_NVTX)
endif()
