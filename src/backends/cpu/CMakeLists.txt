if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    ommat_layer(cpu EVERY_FILE SOURCES generic/kernels.c avx2/kernels.c avx512/kernels.c
                    PACKAGES libcpuinfo)
    # The loop machine's dispatch is a tenth faster by comparisons than by an indirect jump.
    set_source_files_properties(avx2/kernels.c PROPERTIES
                                COMPILE_OPTIONS "-mavx2;-mfma;-fno-jump-tables")
    set_source_files_properties(avx512/kernels.c PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
    if(OMMAT_SANITIZE MATCHES undefined) # It adds a minute, and sees the same source in the others.
        set_property(SOURCE avx512/kernels.c APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=undefined)
    endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    ommat_layer(cpu EVERY_FILE SOURCES generic/kernels.c neon/kernels.c)
else()
    ommat_layer(cpu EVERY_FILE SOURCES generic/kernels.c)
endif()
