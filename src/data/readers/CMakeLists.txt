set(sources
    census.c class_files.c classes.c fields.c file.c files.c folder.c formats.c handle.c
    image_file.c index_names.c list.c list_columns.c list_line.c listing.c locate.c numbering.c
    open.c reader.c record.c sample.c skipping.c spelling.c split_folders.c splits.c string_list.c
    sweep.c ../writers/pack.c ../writers/staging.c ../writers/targets.c)
ommat_optimize_for_size(${sources})

if(NOT OMMAT_RECORDS)
    ommat_layer(readers SOURCES ${sources} PACKAGES libutf8proc)
    return()
endif()

find_program(PROTOC_C NAMES protoc protoc-c REQUIRED)
foreach(name datum example)
    add_custom_command(OUTPUT ${name}.pb-c.c ${name}.pb-c.h
                       COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=.
                               ${name}.proto
                       DEPENDS ${name}.proto)
    list(APPEND sources ${name}.pb-c.c ${name}.pb-c.h)
endforeach()

ommat_layer(readers
            SOURCES ${sources} datum.c example.c framing.c idx.c index_file.c inflate.c lmdb.c
                    lmdb_check.c message.c recordio.c tfrecord.c
                    ../writers/lmdb.c ../writers/recordio.c ../writers/tfrecord.c
            PACKAGES libisal libprotobuf-c libutf8proc lmdb zlib)
target_include_directories(ommat_readers SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(ommat_readers PRIVATE OMMAT_RECORDS)
