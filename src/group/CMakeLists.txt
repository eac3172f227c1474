ommat_layer(group EVERY_FILE)
ommat_optimize_for_size(collectives.c join.c letters.c sum.c)

if(OMMAT_MPI)
    find_package(MPI COMPONENTS C)
endif()
if(MPI_C_FOUND)
    add_library(ommat-mpi MODULE module/mpi.c)
    target_include_directories(ommat-mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(ommat-mpi PRIVATE MPI::MPI_C)
    set_target_properties(ommat-mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                               INSTALL_RPATH_USE_LINK_PATH ON)
endif()
