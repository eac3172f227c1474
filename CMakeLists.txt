cmake_minimum_required(VERSION 3.21)
project(ommat VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A convolutional-network engine")

option(OMMAT_MODELS "Model files, images and the ommat program; off leaves the bare engine" ON)
option(OMMAT_HUB "Download models from the Hugging Face hub (libcurl)" ON)
option(OMMAT_TESTS "Build the tests and the kernel benchmark" ${PROJECT_IS_TOP_LEVEL})
option(OMMAT_WERROR "Treat warnings as errors" OFF)
set(OMMAT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/layers.cmake)

add_subdirectory(src)
ommat_add_libraries()
if(OMMAT_MODELS)
    add_subdirectory(cli)
endif()
if(OMMAT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
