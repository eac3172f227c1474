ommat_layer(data
            SOURCES bmp.c bytes.c dataset.c decode.c encode.c filter.c image.c jpeg.c load.c orientation.c png.c preprocess.c
                    resize.c signature.c webp.c
            PACKAGES libexif libjpeg libwebp libwebpdemux spng)

# The header alone: bmp.c compiles its BMP reader and none of the others that libstb holds.
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
target_include_directories(ommat_data SYSTEM PRIVATE ${STB_INCLUDE_DIR})

add_subdirectory(readers)
