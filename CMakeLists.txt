cmake_minimum_required(VERSION 3.21)
project(lightstudio LANGUAGES CXX)

set(LIGHTSTUDIO_CUDA AUTO CACHE STRING "Build the CUDA library: AUTO (where nvcc is found), ON or OFF")
set(LIGHTSTUDIO_CUDA_ARCH all CACHE STRING "all, or compute capabilities in rising order, such as 86 or 75,89")
set(LIGHTSTUDIO_NVCC "" CACHE STRING "The nvcc to use, where it is not on the PATH")
option(LIGHTSTUDIO_STRICT "Treat warnings as errors" OFF)

# The same bytes everywhere: no fused multiply-add, IEEE division and square root, no flush to zero.
# Dropping errno and traps changes no value, and lets loops vectorise.
set(EXACT_HOST -ffp-contract=off -fno-fast-math -fno-math-errno -fno-trapping-math)
set(EXACT_CUDA --fmad=false --prec-div=true --prec-sqrt=true --ftz=false)

set(HOST_WARNINGS -Wall -Wextra -Wconversion -Wdouble-promotion)
set(CUDA_WARNINGS -Xcompiler=-Wall,-Wextra)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # One loop template serves all work, and some of it cannot be vectorised.
  list(APPEND HOST_WARNINGS -Wno-pass-failed)
endif()
if(LIGHTSTUDIO_STRICT)
  list(APPEND HOST_WARNINGS -Werror)
  list(APPEND CUDA_WARNINGS -Xcompiler=-Werror -Werror=all-warnings)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-O3 ${EXACT_HOST} ${HOST_WARNINGS})
set(NATIVE lightstudio/native)

# The Python side of the ABI. It and the libraries carry the header's hash, so a stale one is refused.
set(header ${CMAKE_SOURCE_DIR}/kernels/lightstudio.h)
set(generator ${CMAKE_SOURCE_DIR}/kernels/tools/generate_abi.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header} ${generator})
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} ${generator} ${header} ${CMAKE_BINARY_DIR}/abi.py
                COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${CMAKE_BINARY_DIR}/abi.py DESTINATION ${NATIVE})
file(SHA256 ${header} hash)
set(HEADER_HASH "-DLS_HEADER_HASH=\"${hash}\"")

find_package(Threads REQUIRED)
file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS kernels/cpu/*.cpp)
add_library(lightstudio_cpu MODULE ${cpu_sources})
target_compile_definitions(lightstudio_cpu PRIVATE ${HEADER_HASH})
target_link_libraries(lightstudio_cpu PRIVATE Threads::Threads)
set_target_properties(lightstudio_cpu PROPERTIES SUFFIX .so)
install(TARGETS lightstudio_cpu DESTINATION ${NATIVE})
if(LIGHTSTUDIO_STRICT AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_custom_command(TARGET lightstudio_cpu POST_BUILD COMMAND ${Python_EXECUTABLE}
    ${CMAKE_SOURCE_DIR}/kernels/tools/check_inlining.py ${CMAKE_OBJDUMP} $<TARGET_FILE:lightstudio_cpu>)
endif()

add_executable(make_ranking kernels/tools/make_ranking.cpp)
add_custom_command(OUTPUT ranking.bin COMMAND make_ranking ranking.bin DEPENDS make_ranking)
add_custom_target(ranking ALL DEPENDS ranking.bin)
install(FILES ${CMAKE_BINARY_DIR}/ranking.bin DESTINATION ${NATIVE})

include(cmake/effects.cmake)

if(NOT LIGHTSTUDIO_CUDA)
  return()
endif()
if(LIGHTSTUDIO_NVCC)
  set(nvcc ${LIGHTSTUDIO_NVCC})
else()
  find_program(nvcc nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
endif()
if(nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner)
  string(REGEX MATCH "release ([0-9]+)" _ "${banner}")
endif()
if(NOT nvcc OR NOT CMAKE_MATCH_1 GREATER_EQUAL 12)
  if(NOT LIGHTSTUDIO_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "LIGHTSTUDIO_CUDA is on, but no nvcc 12 or later was found: set LIGHTSTUDIO_NVCC")
  endif()
  message(STATUS "No nvcc 12 or later: building for the CPU alone")
  return()
endif()

string(REPLACE , ";" architectures "${LIGHTSTUDIO_CUDA_ARCH}")
if(architectures STREQUAL all)
  # Turing to Blackwell, as far as this nvcc knows them.
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known)
  set(architectures "")
  foreach(architecture 75 80 86 89 90 100 120)
    if(known MATCHES "sm_${architecture}\n")
      list(APPEND architectures ${architecture})
    endif()
  endforeach()
endif()
foreach(architecture ${architectures})
  list(APPEND targets -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()
# PTX of the newest, which the driver compiles for a card that is newer still.
list(GET architectures -1 newest)
list(APPEND targets -gencode=arch=compute_${newest},code=compute_${newest})

# nvcc is called directly, with its lib folder, since the one from PyPI is not laid out as a toolkit.
cmake_path(GET nvcc PARENT_PATH nvcc_folder)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS kernels/lightstudio.h kernels/shared/* kernels/cuda/*)
list(JOIN EXACT_HOST , exact_host)
add_custom_command(
  OUTPUT liblightstudio_cuda.so
  COMMAND ${nvcc} -std=c++17 -O3 --shared --cudart=static --threads=0 ${targets} ${EXACT_CUDA}
          ${HEADER_HASH} ${CUDA_WARNINGS} -Xcompiler=-fPIC,-fvisibility=hidden,${exact_host}
          -Xlinker=--exclude-libs,ALL -L${nvcc_folder}/../lib
          -o liblightstudio_cuda.so ${CMAKE_SOURCE_DIR}/kernels/cuda/library.cu
  DEPENDS ${cuda_sources}
  COMMENT "Building the CUDA library (LIGHTSTUDIO_CUDA=OFF leaves it out)"
  VERBATIM)
add_custom_target(lightstudio_cuda ALL DEPENDS liblightstudio_cuda.so)
install(PROGRAMS ${CMAKE_BINARY_DIR}/liblightstudio_cuda.so DESTINATION ${NATIVE})
