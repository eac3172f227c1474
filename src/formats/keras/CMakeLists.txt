if(OMMAT_KERAS)
    file(GLOB sources CONFIGURE_DEPENDS *.c layers/*.c)
    list(FILTER sources EXCLUDE REGEX "/disabled\\.c$")
    ommat_layer(keras SOURCES ${sources} PACKAGES jansson)

    # Only the headers: each library is opened when a file needs it, by the name that goes with them.
    function(ommat_keras_opens package library definition)
        pkg_check_modules(${package} REQUIRED ${package})
        find_library(OMMAT_${package}_FILE ${library} HINTS ${${package}_LIBRARY_DIRS} REQUIRED)
        ommat_opens(${library} ${OMMAT_${package}_FILE} name)
        target_include_directories(ommat_keras SYSTEM PRIVATE ${${package}_INCLUDE_DIRS})
        target_compile_definitions(ommat_keras PRIVATE ${definition}="${name}")
    endfunction()
    ommat_keras_opens(hdf5 hdf5 OMMAT_HDF5_LIBRARY)
    ommat_keras_opens(libzip zip OMMAT_ZIP_LIBRARY)

    add_library(keras_disabled OBJECT EXCLUDE_FROM_ALL disabled.c) # For the linter.
    target_include_directories(keras_disabled PRIVATE $<TARGET_PROPERTY:ommat_keras,INCLUDE_DIRECTORIES>)
    target_link_libraries(keras_disabled PRIVATE ommat_onnx_headers)
else()
    ommat_layer(keras SOURCES keras.c disabled.c)
endif()
target_link_libraries(ommat_keras PRIVATE ommat_onnx_headers)
