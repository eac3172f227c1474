set(sources blocks.c conv.c conv_plan.c cpu.c depthwise.c direct.c elementwise.c gather.c isa.c
            packing.c peak.c pool.c product.c relayout.c softmax.c stem.c strassen_weights.c
            winograd.c winograd_form.c generic/kernels.c)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    ommat_layer(cpu SOURCES ${sources} avx2/kernels.c avx512/kernels.c PACKAGES libcpuinfo)
    set_source_files_properties(avx2/kernels.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
    set_source_files_properties(avx512/kernels.c PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    ommat_layer(cpu SOURCES ${sources} neon/kernels.c)
else()
    ommat_layer(cpu SOURCES ${sources})
endif()
