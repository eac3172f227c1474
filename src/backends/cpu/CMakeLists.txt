if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    ommat_layer(cpu EVERY_FILE SOURCES generic/kernels.c avx2/kernels.c avx512/kernels.c)
    # The loop machine's dispatch is a tenth faster by comparisons than by an indirect jump.
    set_source_files_properties(avx2/kernels.c PROPERTIES
                                COMPILE_OPTIONS "-mavx2;-mfma;-fno-jump-tables")
    set_source_files_properties(avx512/kernels.c PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
    ommat_optimize_at_level_2(generic/kernels.c) # Up to 4% slower, but only without AVX2.
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    ommat_layer(cpu EVERY_FILE SOURCES generic/kernels.c neon/kernels.c)
else()
    ommat_layer(cpu EVERY_FILE SOURCES generic/kernels.c)
endif()
if(OMMAT_SANITIZE) # At -O2, instrumenting one set of unrolled kernels takes a minute.
    set_property(SOURCE generic/kernels.c avx2/kernels.c avx512/kernels.c neon/kernels.c
                 APPEND PROPERTY COMPILE_OPTIONS -O1)
endif()
ommat_optimize_for_size(conv_plan.c loop_plan.c loop_program.c product_cost.c product_form.c
                        separable_plan.c)
add_subdirectory(bf16)
add_subdirectory(int8)
