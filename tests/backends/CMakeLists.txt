add_library(backend_comparison OBJECT compare.c conv_cases.c)
target_include_directories(backend_comparison PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                      ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(backend_comparison PRIVATE ommat_static PkgConfig::cmocka)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND OMMAT_EMULATE)
    set(wide emulated_avx512.c emulated_bf16.c emulated_int8.c)
    # The instructions wrap around, and SIMDe writes them with signed integers.
    set_source_files_properties(${wide} PROPERTIES COMPILE_OPTIONS "-O1;-fwrapv;-Wno-psabi")
    set_source_files_properties(emulated_avx_vnni.c PROPERTIES COMPILE_OPTIONS
                                "-O1;-fwrapv;-mavx2;-mfma")
    set_source_files_properties(${wide} emulated_avx_vnni.c PROPERTIES COMPILE_DEFINITIONS OM_ROLLED)
    target_sources(backend_comparison PRIVATE emulated_avx_vnni.c)
    target_compile_definitions(backend_comparison PRIVATE TEST_EMULATED_AVX_VNNI)

    # These are slow to compile, and idle on a processor that has the instructions.
    include(CheckCSourceRuns)
    check_c_source_runs("int main(void) { return !__builtin_cpu_supports(\"avx512bf16\"); }"
                        OMMAT_HOST_HAS_BF16)
    if(OMMAT_HOST_HAS_BF16) # The linter still reads them.
        add_library(emulated_avx512 OBJECT EXCLUDE_FROM_ALL ${wide})
        target_include_directories(emulated_avx512 PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                           ${PROJECT_SOURCE_DIR}/tests)
        target_link_libraries(emulated_avx512 PRIVATE ommat_static)
    else()
        target_sources(backend_comparison PRIVATE ${wide})
        target_compile_definitions(backend_comparison PRIVATE TEST_EMULATED_AVX512)
    endif()
endif()

ommat_test(bf16 $<TARGET_OBJECTS:backend_comparison>)
ommat_test(conv $<TARGET_OBJECTS:backend_comparison>)
ommat_test(conv_grads $<TARGET_OBJECTS:backend_comparison>)
ommat_test(crossed $<TARGET_OBJECTS:backend_comparison>)
ommat_test(integer_conv $<TARGET_OBJECTS:backend_comparison>)
ommat_test(layers $<TARGET_OBJECTS:backend_comparison>)
ommat_test(separable $<TARGET_OBJECTS:backend_comparison>)
ommat_test(skipping $<TARGET_OBJECTS:backend_comparison>)
ommat_test(movement $<TARGET_OBJECTS:backend_comparison>)
if(OMMAT_MODELS)
    pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
    ommat_test(conv_tensorflow)
    target_link_libraries(test_backends_conv_tensorflow PRIVATE PkgConfig::jansson)
endif()
