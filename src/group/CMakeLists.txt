ommat_layer(group EVERY_FILE)
ommat_optimize_for_size(collectives.c join.c letters.c sum.c)

# Debian's openmpi-bin has an mpicc without the headers, on which FindMPI would stop the build.
set(lacks_headers 0)
find_program(MPI_C_COMPILER mpicc)
if(OMMAT_MPI AND MPI_C_COMPILER)
    execute_process(COMMAND ${MPI_C_COMPILER} -E -include mpi.h -xc /dev/null
                    RESULT_VARIABLE lacks_headers OUTPUT_QUIET ERROR_QUIET)
endif()
if(OMMAT_MPI AND lacks_headers)
    message(STATUS "No MPI module, since ${MPI_C_COMPILER} finds no mpi.h (libopenmpi-dev)")
elseif(OMMAT_MPI)
    find_package(MPI COMPONENTS C)
endif()
if(MPI_C_FOUND)
    add_library(ommat-mpi MODULE module/mpi.c)
    target_include_directories(ommat-mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(ommat-mpi PRIVATE MPI::MPI_C)
    set_target_properties(ommat-mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                               INSTALL_RPATH_USE_LINK_PATH ON)
endif()
