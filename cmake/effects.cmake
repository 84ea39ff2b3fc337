# Effects are compiled as a film renders, with these headers and the same flags.
install(DIRECTORY kernels/effects/ DESTINATION ${NATIVE}/include)
install(FILES kernels/shared/colour.h kernels/shared/exact.h kernels/shared/half.h
        DESTINATION ${NATIVE}/include/common/lightstudio)
file(WRITE ${CMAKE_BINARY_DIR}/exact-flags.txt "${EXACT_HOST}\n${EXACT_CUDA}\n")
install(FILES ${CMAKE_BINARY_DIR}/exact-flags.txt DESTINATION ${NATIVE})
