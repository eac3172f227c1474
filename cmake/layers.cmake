# Each folder of src/ is an object library; together they make the static and the shared library.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# ommat_layer(NAME [EVERY_FILE] [SOURCES file...] [PACKAGES pkg-config-name...])
function(ommat_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer "EVERY_FILE" "" "SOURCES;PACKAGES")
    if(layer_EVERY_FILE)
        file(GLOB in_folder CONFIGURE_DEPENDS *.c)
    endif()
    add_library(ommat_${name} OBJECT ${in_folder} ${layer_SOURCES})
    target_include_directories(ommat_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                     ${PROJECT_SOURCE_DIR}/src)
    set_property(GLOBAL APPEND PROPERTY OMMAT_OBJECTS $<TARGET_OBJECTS:ommat_${name}>)
    foreach(package IN LISTS layer_PACKAGES)
        pkg_check_modules(${package} REQUIRED ${package})
        target_include_directories(ommat_${name} SYSTEM PRIVATE ${${package}_INCLUDE_DIRS})
        set_property(GLOBAL APPEND PROPERTY OMMAT_LINK_FLAGS ${${package}_LDFLAGS})
    endforeach()
endfunction()

# Declares a library that is opened at run time, and sets the variable name_to_open to its name.
#
# auditwheel bundles only what is linked, and renames it. So a wheel opens an empty library that
# links the real one: dlsym searches a library's dependencies too.
function(ommat_opens name file name_to_open)
    if(OMMAT_WHEEL)
        file(CONFIGURE OUTPUT empty.c CONTENT "typedef int empty;\n")
        add_library(ommat-${name} MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
        target_link_options(ommat-${name} PRIVATE LINKER:--no-as-needed)
        target_link_libraries(ommat-${name} PRIVATE ${file})
        set_property(GLOBAL APPEND PROPERTY OMMAT_OPENED ommat-${name})
        set(${name_to_open} libommat-${name}.so PARENT_SCOPE)
    else()
        file(REAL_PATH ${file} file)
        string(REGEX MATCH "[^/]+\\.so(\\.[0-9]+)?" soname ${file})
        set(${name_to_open} ${soname} PARENT_SCOPE)
    endif()
endfunction()

function(ommat_add_libraries)
    get_property(objects GLOBAL PROPERTY OMMAT_OBJECTS)
    get_property(link_flags GLOBAL PROPERTY OMMAT_LINK_FLAGS)
    add_library(ommat_static STATIC ${objects})
    add_library(ommat_shared SHARED ${objects})
    foreach(library ommat_static ommat_shared)
        set_target_properties(${library} PROPERTIES OUTPUT_NAME ommat LINKER_LANGUAGE C)
        target_include_directories(${library} PUBLIC
                                   $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
        target_link_libraries(${library} PRIVATE ${link_flags} Threads::Threads m ${CMAKE_DL_LIBS})
    endforeach()
    set_target_properties(ommat_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                                  EXPORT_NAME ommat)
    set_target_properties(ommat_static PROPERTIES EXPORT_NAME static)
    add_library(ommat::ommat ALIAS ommat_shared)
    add_library(ommat::static ALIAS ommat_static)
    # The pool's threads outlive any dlclose, so their code must too.
    target_link_options(ommat_shared PRIVATE LINKER:-z,nodelete LINKER:--gc-sections)
endfunction()
