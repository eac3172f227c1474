# Defines ommat::ommat, the shared library, and ommat::static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/ommatTargets.cmake)
