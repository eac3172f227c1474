# Part of ommat's build, and also a project of its own that uses an installed ommat.
cmake_minimum_required(VERSION 3.21)
project(ommat_examples LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
    find_package(ommat 0.1 REQUIRED)
endif()

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE ommat::ommat)

add_executable(classify_static classify.c)
target_link_libraries(classify_static PRIVATE ommat::static)
