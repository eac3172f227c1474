ommat_layer(reference EVERY_FILE)
ommat_optimize_at_level_2(*.c)
# Each of its tasks writes only its own elements, and watching them doubles that suite's time.
if(OMMAT_SANITIZE STREQUAL thread)
    set_source_files_properties(conv.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()
