# Compiles all kernels into one fatbin and embeds it. Nothing links against CUDA.
if(HEADRACE_CUDA)
  find_program(NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(NOT HEADRACE_CUDA OR NOT NVCC)
  message(NOTICE "Headrace: building for the CPU only, without nvcc")
  target_sources(headrace_core PRIVATE src/device/no_cuda.c)
  return()
endif()

get_filename_component(nvcc_folder ${NVCC} REALPATH)
get_filename_component(nvcc_folder ${nvcc_folder} DIRECTORY)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${nvcc_folder}/../include REQUIRED)

list(JOIN kernel_sources "\"\n#include \"" included)
file(CONFIGURE OUTPUT kernels.cu CONTENT "#include \"@included@\"\n" @ONLY)

set(fatbin ${PROJECT_BINARY_DIR}/kernels.fatbin)
add_custom_command(
  OUTPUT ${fatbin}
  COMMAND ${NVCC} -fatbin -O3 -fmad=false --threads 0 -Xfatbin -compress-all
          -arch=compute_80 -code=sm_80,sm_90,compute_80
          -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
          -Xcompiler=-idirafter,${RANDOM123_INCLUDE_DIR}
          -MD -MF ${fatbin}.d -o ${fatbin} ${PROJECT_BINARY_DIR}/kernels.cu
  DEPENDS ${PROJECT_BINARY_DIR}/kernels.cu
  DEPFILE ${fatbin}.d
  COMMENT "Compiling the GPU kernels"
  VERBATIM)

file(CONFIGURE OUTPUT kernel_image.c CONTENT [[
__asm__(".pushsection .rodata\n.balign 16\n.globl hr_kernel_image\n.hidden hr_kernel_image\n"
        "hr_kernel_image:\n.incbin \"@fatbin@\"\n.popsection");
]] @ONLY)
set_source_files_properties(${PROJECT_BINARY_DIR}/kernel_image.c PROPERTIES OBJECT_DEPENDS ${fatbin})
target_sources(headrace_core PRIVATE src/device/cuda.c ${PROJECT_BINARY_DIR}/kernel_image.c)
target_include_directories(headrace_core SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
if(EXISTS ${CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
  set_source_files_properties(src/device/nvtx.c PROPERTIES COMPILE_DEFINITIONS HR_HAS_NVTX)
endif()
