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

add_executable(edges edges.c)
target_link_libraries(edges PRIVATE ommat::ommat)
add_test(NAME examples.edges COMMAND edges)
set_tests_properties(examples.edges PROPERTIES PASS_REGULAR_EXPRESSION "^0 5 0 0\n")

add_executable(fashion_mnist fashion_mnist.c)
target_link_libraries(fashion_mnist PRIVATE ommat::ommat)
