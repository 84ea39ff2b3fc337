# The CUDA library, where there is a card or a setting asks for it.
execute_process(
  COMMAND ${Python_EXECUTABLE} -B -E -S -m scripts.building.for_cmake
          "LIGHTSTUDIO_CUDA=${LIGHTSTUDIO_CUDA}" "LIGHTSTUDIO_CUDA_ARCH=${LIGHTSTUDIO_CUDA_ARCH}"
          "LIGHTSTUDIO_NVCC=${LIGHTSTUDIO_NVCC}"
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
  OUTPUT_VARIABLE targets
  COMMAND_ERROR_IS_FATAL ANY)
if(NOT targets)
  message(STATUS "Building for the CPU alone")
  return()
endif()
list(POP_FRONT targets nvcc)

# nvcc is called directly, with its lib folder, since the one from PyPI is not laid out as a toolkit.
cmake_path(GET nvcc PARENT_PATH nvcc_folder)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS kernels/lightstudio.h kernels/shared/* kernels/cuda/*)
list(JOIN EXACT_HOST , exact_host)
add_custom_command(
  OUTPUT liblightstudio_cuda.so
  COMMAND ${nvcc} -std=c++17 -O3 --shared --cudart=static --threads=0 ${targets} ${EXACT_CUDA}
          -Wno-deprecated-gpu-targets ${HEADER_HASH} ${CUDA_WARNINGS}
          -Xcompiler=-fPIC,-fvisibility=hidden,${exact_host}
          -Xlinker=--exclude-libs,ALL,--strip-debug -L${nvcc_folder}/../lib
          -o liblightstudio_cuda.so ${CMAKE_SOURCE_DIR}/kernels/cuda/library.cu
  DEPENDS ${cuda_sources} ${nvcc}
  COMMENT "Building the CUDA library (LIGHTSTUDIO_CUDA=OFF leaves it out)"
  VERBATIM)
add_custom_target(lightstudio_cuda ALL DEPENDS liblightstudio_cuda.so)
install(PROGRAMS ${CMAKE_BINARY_DIR}/liblightstudio_cuda.so DESTINATION ${NATIVE})
