find_path(OMMAT_VULKAN_INCLUDE vulkan/vulkan_core.h REQUIRED)
find_path(OMMAT_VOLK_INCLUDE volk.c REQUIRED)
find_program(OMMAT_GLSLANG NAMES glslangValidator glslang REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(compile ${OMMAT_GLSLANG} --quiet --target-env vulkan1.1 -I${generated})
file(MAKE_DIRECTORY ${generated})

# volk's globals have Vulkan's own names, which would take the place of a program's in a static link.
file(READ ${OMMAT_VOLK_INCLUDE}/volk.h volk)
string(REGEX MATCHALL "extern PFN_vk[A-Za-z0-9]+| volk[A-Za-z]+\\(" names "${volk}")
list(TRANSFORM names REPLACE "^(extern PFN_| )([A-Za-z0-9]+)\\(?$" "#define \\2 om_\\2\n")
list(JOIN names "" names)
file(CONFIGURE OUTPUT ${generated}/volk_names.h CONTENT "${names}")

# GLSL has no enums, so om_element's codes become macros. Each needs a case.
set(elements ${PROJECT_SOURCE_DIR}/src/ops/elementwise.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${elements})
file(READ ${elements} header)
file(READ shaders/elements.glsl cases)
string(REGEX MATCHALL "\n +OM_ELEMENT_[A-Z0-9_]+" codes "${header}")
list(TRANSFORM codes STRIP)
set(macros "")
foreach(code IN LISTS codes)
    list(FIND codes ${code} number)
    if(number GREATER 0 AND NOT cases MATCHES "case ${code}:")
        message(FATAL_ERROR "shaders/elements.glsl has no case ${code}")
    endif()
    string(APPEND macros "#define ${code} ${number}\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/element_codes.glsl CONTENT "${macros}")

file(GLOB included CONFIGURE_DEPENDS shaders/*.glsl)
list(APPEND included ${generated}/element_codes.glsl)
# embed(NAME FILE [FLAG...]) compiles a shader to the array om_vk_code_NAME.
macro(embed name file)
    add_custom_command(OUTPUT ${generated}/${name}.h DEPENDS ${file} ${included} VERBATIM
                       COMMAND ${compile} ${ARGN} --vn om_vk_code_${name} -o ${generated}/${name}.h ${file})
    list(APPEND embedded ${generated}/${name}.h)
    string(APPEND includes "#include \"${name}.h\"\n")
endmacro()

set(folder ${CMAKE_CURRENT_SOURCE_DIR}/shaders)
file(GLOB shaders CONFIGURE_DEPENDS ${folder}/*.comp)
foreach(file IN LISTS shaders)
    cmake_path(GET file STEM name)
    embed(${name} ${file})
endforeach()
embed(small_loop ${folder}/loop.comp -DSMALL)
embed(integer_conv_dot ${folder}/integer_conv.comp -DDOT_PRODUCT)

execute_process(COMMAND ${compile} -DMATRICES -o ${generated}/probe.spv ${folder}/conv.comp
                RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
file(STRINGS ${OMMAT_VULKAN_INCLUDE}/vulkan/vulkan_core.h declared
     REGEX "define VK_KHR_cooperative_matrix ")
if(declared AND NOT refused)
    embed(conv_matrices ${folder}/conv.comp -DMATRICES)
    set(definitions OM_VK_HAS_MATRICES)
else()
    message(STATUS "No cooperative matrices: they need glslang 13 and Vulkan's headers 1.3.255")
endif()
file(CONFIGURE OUTPUT ${generated}/shader_code.h CONTENT "${includes}")

ommat_layer(vulkan EVERY_FILE SOURCES ${embedded})
add_subdirectory(steps)
foreach(target ommat_vulkan ommat_vulkan_steps)
    target_include_directories(${target} SYSTEM PUBLIC ${generated} ${OMMAT_VULKAN_INCLUDE}
                                                       ${OMMAT_VOLK_INCLUDE})
    target_compile_definitions(${target} PUBLIC ${definitions})
endforeach()
