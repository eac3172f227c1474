ommat_layer(data EVERY_FILE
            PACKAGES libexif libjpeg libwebp libwebpdemux spng)
ommat_optimize_for_size(bytes.c decode.c encode.c filter.c image.c jpeg.c lazy_image.c
                        load.c png.c preprocess.c scratch.c signature.c webp.c)

# The header alone: bmp.c compiles its BMP reader and none of the others that libstb holds.
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
target_include_directories(ommat_data SYSTEM PRIVATE ${STB_INCLUDE_DIR})

add_subdirectory(pipeline)
add_subdirectory(readers)
