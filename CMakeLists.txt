cmake_minimum_required(VERSION 3.21)
project(lightstudio LANGUAGES CXX)

set(LIGHTSTUDIO_CUDA AUTO CACHE STRING "Build the CUDA library: AUTO (where there is a card), ON or OFF")
set(LIGHTSTUDIO_CUDA_ARCH "" CACHE STRING "all, or compute capabilities such as 86, 75,89 or 52-virtual")
set(LIGHTSTUDIO_NVCC "" CACHE STRING "The nvcc to use, where it is not on the PATH")
set(LIGHTSTUDIO_VECTORS all CACHE STRING "The CPU's vectors to compile for: all, AVX2 or AVX512")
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
if(LIGHTSTUDIO_VECTORS MATCHES "^(AVX2|AVX512)$")
  target_compile_definitions(lightstudio_cpu PRIVATE LS_ONLY_VECTORS=LS_${LIGHTSTUDIO_VECTORS})
elseif(NOT LIGHTSTUDIO_VECTORS STREQUAL all)
  message(FATAL_ERROR "LIGHTSTUDIO_VECTORS is \"${LIGHTSTUDIO_VECTORS}\": set it to all, AVX2 or AVX512")
endif()
# Reading these again for each file would take a tenth of the build.
target_precompile_headers(lightstudio_cpu PRIVATE <algorithm> <cmath> <memory> <mutex> <vector>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_precompile_headers(lightstudio_cpu PRIVATE <immintrin.h>)
endif()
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

if(LIGHTSTUDIO_CUDA)
  include(cmake/cuda.cmake)
endif()
