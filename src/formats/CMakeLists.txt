set(sources
    boringssl.c classifier.c foreign.c imagenet.c importers.c json.c labels.c model_files.c
    recipe.c config.c stored_network.c tensor_names.c weights.c
    npy.c npy_writer.c resnet_config.c resnet_weights.c safetensors.c state.c to_f32.c
    classifier_writer.c config_writer.c json_writer.c recipe_writer.c safetensors_writer.c
    int8/budget.c int8/destination.c int8/qnet.c int8/qnet_json.c int8/reader.c int8/writer.c
    hub/cache.c hub/environment.c hub/hub.c)

set(cold ${sources})
list(FILTER cold EXCLUDE REGEX "^(npy|safetensors|state|to_f32|weights|int8/reader)")
ommat_optimize_for_size(${cold})

if(OMMAT_HUB)
    ommat_layer(formats SOURCES ${sources} hub/blob.c hub/download.c hub/http.c
                PACKAGES jansson nettle)
    # Only the headers: hub/http.c opens the library when a download needs it.
    pkg_check_modules(libcurl REQUIRED libcurl)
    target_include_directories(ommat_formats SYSTEM PRIVATE ${libcurl_INCLUDE_DIRS})
    target_compile_definitions(ommat_formats PRIVATE OMMAT_VERSION="${PROJECT_VERSION}")
    if(OMMAT_WHEEL)
        ommat_opens(curl "${libcurl_LINK_LIBRARIES}" name)
        target_compile_definitions(ommat_formats PRIVATE OMMAT_BUNDLED_CURL="${name}")
    endif()
else()
    ommat_layer(formats SOURCES ${sources} hub/download_disabled.c PACKAGES jansson)
endif()

if(OMMAT_ONNX)
    target_link_libraries(ommat_formats PRIVATE ommat_onnx_headers)
    add_subdirectory(export)
endif()
