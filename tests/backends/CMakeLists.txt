add_library(backend_comparison OBJECT compare.c)
target_include_directories(backend_comparison PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                      ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(backend_comparison PRIVATE ommat_static PkgConfig::cmocka)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_sources(backend_comparison PRIVATE emulated_avx512.c)
    target_compile_definitions(backend_comparison PRIVATE TEST_EMULATED_AVX512)
    set_source_files_properties(emulated_avx512.c PROPERTIES COMPILE_OPTIONS "-O1;-Wno-psabi")
endif()

ommat_test(conv $<TARGET_OBJECTS:backend_comparison>)
ommat_test(layers $<TARGET_OBJECTS:backend_comparison>)
