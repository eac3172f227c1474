file(GLOB families CONFIGURE_DEPENDS cases/*.c)
add_library(derivative_support STATIC cases.c draws.c maps.c programs.c ${families})
target_include_directories(derivative_support PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                      ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(derivative_support PRIVATE ommat_static PkgConfig::cmocka m)

ommat_test(differences coverage.c)
ommat_test(devices)
ommat_test(tapes)
ommat_test(state)
ommat_test(custom)
ommat_test(memory)
foreach(name differences devices tapes state custom memory)
    target_link_libraries(test_derivatives_${name} PRIVATE derivative_support)
endforeach()

target_compile_definitions(test_derivatives_differences PRIVATE
                           OMMAT_OP_HEADERS="${PROJECT_SOURCE_DIR}/include/ommat/ops")
target_link_libraries(test_derivatives_memory PRIVATE test_allocator)
