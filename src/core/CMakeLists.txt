ommat_layer(core EVERY_FILE)
target_compile_definitions(ommat_core PRIVATE OMMAT_VERSION="${PROJECT_VERSION}")
