ommat_layer(tasks EVERY_FILE SOURCES
            report/classes.c report/elements.c report/epochs.c report/mistakes.c)
