pkg_check_modules(encoders REQUIRED IMPORTED_TARGET GLOBAL libjpeg libwebp spng)

foreach(name decode lazy_image load)
    ommat_test(${name} samples.c)
    target_link_libraries(test_data_${name} PRIVATE PkgConfig::encoders Threads::Threads)
endforeach()
ommat_test(preprocess)
add_subdirectory(pipeline)

# What tests/oracle/test_images.py compares with Pillow.
add_executable(image_driver image_driver.c)
target_include_directories(image_driver PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(image_driver PRIVATE ommat_static)

add_subdirectory(readers)
