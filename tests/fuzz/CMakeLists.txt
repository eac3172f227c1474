# The parsers are compiled again with libFuzzer's and the sanitizers' checks, and linked ahead of the
# library, which supplies the rest as it is. Only Clang can build the target `fuzzers`.
set(OMMAT_FUZZ_LAYERS onnx keras readers CACHE STRING "The layers that the fuzzers instrument")
set(OMMAT_FUZZ_OPTIMIZE -O0 CACHE STRING "-O0 builds them soonest, and -O1 suits a long run")
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

function(ommat_instrument target)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${target} PRIVATE ommat_static ommat_onnx_headers)
    if(CMAKE_C_COMPILER_ID STREQUAL Clang)
        target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link ${sanitizers}
                                                 ${OMMAT_FUZZ_OPTIMIZE} -gline-tables-only)
    endif()
endfunction()

add_library(fuzz_shared OBJECT EXCLUDE_FROM_ALL harness.c network.c
            ${PROJECT_SOURCE_DIR}/src/core/memory.c ${PROJECT_SOURCE_DIR}/src/formats/npy.c)
target_compile_definitions(fuzz_shared PRIVATE OMMAT_SANITIZED)
ommat_instrument(fuzz_shared)
set(objects $<TARGET_OBJECTS:fuzz_shared>)

foreach(layer IN LISTS OMMAT_FUZZ_LAYERS)
    get_target_property(folder ommat_${layer} SOURCE_DIR)
    get_target_property(sources ommat_${layer} SOURCES)
    list(FILTER sources EXCLUDE REGEX "\\.pb-c\\.|/writers/|(^|/)(memory|kernels)\\.c$")
    list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
    add_library(fuzz_${layer}_layer OBJECT EXCLUDE_FROM_ALL ${sources})
    ommat_instrument(fuzz_${layer}_layer)
    add_dependencies(fuzz_${layer}_layer ommat_${layer})
    # clang-tidy would check each file twice.
    set_target_properties(fuzz_${layer}_layer PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_compile_options(fuzz_${layer}_layer PRIVATE -w)
    foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
        set_property(TARGET fuzz_${layer}_layer APPEND PROPERTY ${property}
                     $<TARGET_PROPERTY:ommat_${layer},${property}>)
    endforeach()
    list(APPEND objects $<TARGET_OBJECTS:fuzz_${layer}_layer>)
endforeach()

add_custom_target(fuzzers)
foreach(name keras npy onnx records)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.c ${objects})
    ommat_instrument(fuzz_${name})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer ${sanitizers})
    add_dependencies(fuzzers fuzz_${name})
endforeach()
target_sources(fuzz_keras PRIVATE mutate_json.c)
target_sources(fuzz_onnx PRIVATE mutate_onnx.c)
