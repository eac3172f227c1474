pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
if(CMAKE_CROSSCOMPILING_EMULATOR)
    add_compile_definitions(TEST_UNDER_EMULATOR)
endif()

set(OMMAT_TEST_GPU vulkan CACHE STRING "The GPU on which the tests run their cases too, or nothing")
set(OMMAT_TEST_GPU_EVERY 32 CACHE STRING "It takes about one random case in so many")
if(OMMAT_VULKAN AND OMMAT_TEST_GPU)
    set(gpu_environment
        GALLIVM_PERF=nopt # Most of lavapipe's time would go to optimizing shaders that run once.
        OMMAT_TEST_GPU=${OMMAT_TEST_GPU} OMMAT_TEST_GPU_EVERY=${OMMAT_TEST_GPU_EVERY}
        LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/vulkan/driver_leaks.txt
        XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
        VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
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
    # A software device is slow to compile, and no sanitizer sees into a shader.
    if(OMMAT_SANITIZE AND NOT target MATCHES "vulkan_(failures|programs)")
        set(gpu_environment "")
    endif()
    add_test(NAME ${folder}.${name} COMMAND ${target})
    set_tests_properties(${folder}.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
                         ENVIRONMENT "${gpu_environment}"
                         FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)|SYNC-HAZARD")
endfunction()

# A test that links this counts the process's allocations, and can fail them.
add_library(test_allocator OBJECT support/allocations.c support/failures.c)
target_include_directories(test_allocator PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_allocator PRIVATE ommat_static PkgConfig::cmocka)
target_compile_options(test_allocator PRIVATE -fno-sanitize=all -fno-builtin)
if(OMMAT_SANITIZE MATCHES thread)
    target_compile_definitions(test_allocator PRIVATE TEST_UNDER_TSAN)
endif()
target_link_options(test_allocator INTERFACE LINKER:--wrap=mmap,--wrap=munmap)

foreach(layer core ops passes backends runtime derivatives nn)
    add_subdirectory(${layer})
endforeach()
if(OMMAT_VULKAN)
    add_subdirectory(vulkan)
endif()
if(OMMAT_MODELS)
    add_subdirectory(formats)
    add_subdirectory(data)
    add_subdirectory(tasks)
    if(OMMAT_ONNX AND OMMAT_KERAS AND OMMAT_RECORDS)
        add_subdirectory(fuzz)
    endif()
endif()
