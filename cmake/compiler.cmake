# Compiler settings for every target of the project.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -ffp-contract=off -fno-math-errno -ffunction-sections -fdata-sections)
if(OMMAT_WERROR)
    add_compile_options(-Werror)
endif()
if(OMMAT_SANITIZE)
    add_compile_definitions(OMMAT_SANITIZED)
    add_compile_options(-fsanitize=${OMMAT_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_compile_options(-O1 -g1) # More of either takes minutes on the unrolled kernels.
    add_link_options(-fsanitize=${OMMAT_SANITIZE})
endif()

# For files with no hot loop: the inference-only library has a limit on its size.
function(ommat_optimize_for_size)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endfunction()

# For files that must be quick, but that -O3 only makes larger.
function(ommat_optimize_at_level_2)
    file(GLOB files CONFIGURE_DEPENDS ${ARGN})
    set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endfunction()
