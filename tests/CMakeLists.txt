pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
if(CMAKE_CROSSCOMPILING_EMULATOR)
    add_compile_definitions(TEST_UNDER_EMULATOR)
endif()

# ommat_test(NAME [source...]) builds FOLDER/NAME.c as the test FOLDER.NAME.
# Exit status 77 marks it as skipped.
function(ommat_test name)
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    set(target test_${folder}_${name})
    add_executable(${target} ${name}.c ${ARGN})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                 ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(${target} PRIVATE
                               OMMAT_SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
    target_link_libraries(${target} PRIVATE ommat_static PkgConfig::cmocka m)
    add_test(NAME ${folder}.${name} COMMAND ${target})
    set_tests_properties(${folder}.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

foreach(layer core ops passes backends runtime derivatives nn)
    add_subdirectory(${layer})
endforeach()
if(OMMAT_MODELS)
    add_subdirectory(formats)
    add_subdirectory(data)
    add_subdirectory(tasks)
endif()
