ommat_layer(data EVERY_FILE
            PACKAGES libexif libjpeg libwebp libwebpdemux spng)

# The header alone: bmp.c compiles its BMP reader and none of the others that libstb holds.
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
target_include_directories(ommat_data SYSTEM PRIVATE ${STB_INCLUDE_DIR})

add_subdirectory(pipeline)
add_subdirectory(readers)
