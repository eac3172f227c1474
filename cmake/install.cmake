# The headers, the libraries, the program with its man page and completions, a CMake package and a
# pkg-config file.

include(CMakePackageConfigHelpers)

install(DIRECTORY include/ommat TYPE INCLUDE)
install(TARGETS ommat_shared ommat_static EXPORT ommatTargets)
if(TARGET ommat)
    install(TARGETS ommat)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ TYPE DATA OPTIONAL)
endif()
if(TARGET ommat-mpi)
    install(TARGETS ommat-mpi DESTINATION ${CMAKE_INSTALL_LIBDIR})
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
               OUTPUT_VARIABLE to_libraries)
    # They open the module by its bare name.
    set_target_properties(ommat_shared PROPERTIES BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN)
    if(TARGET ommat)
        set_target_properties(ommat PROPERTIES BUILD_RPATH $ORIGIN
                                               INSTALL_RPATH $ORIGIN/${to_libraries})
        add_dependencies(ommat ommat-mpi)
    endif()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ommat)
write_basic_package_version_file(ommatConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT ommatTargets NAMESPACE ommat:: DESTINATION ${package_dir})
install(FILES cmake/ommatConfig.cmake ${PROJECT_BINARY_DIR}/ommatConfigVersion.cmake
        DESTINATION ${package_dir})

# Paths start from the file's own folder, so that `cmake --install --prefix` keeps them right.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE pc_to_prefix)
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
# Not Requires.private: that would make every user install our dependencies' headers.
get_property(pc_private_libraries GLOBAL PROPERTY OMMAT_LINK_FLAGS)
list(APPEND pc_private_libraries -pthread -lm -l${CMAKE_DL_LIBS})
list(JOIN pc_private_libraries " " pc_private_libraries)
configure_file(cmake/ommat.pc.in ommat.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ommat.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
