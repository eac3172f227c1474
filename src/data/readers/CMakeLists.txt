ommat_layer(readers
            SOURCES census.c class_files.c classes.c fields.c file.c folder.c formats.c image_file.c
                    index_names.c list.c list_line.c listing.c locate.c numbering.c open.c reader.c
                    record.c splits.c string_list.c sweep.c)
