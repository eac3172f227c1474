file(GLOB parts CONFIGURE_DEPENDS curvature/*.c quantize/*.c report/*.c train/*.c)
ommat_layer(tasks EVERY_FILE SOURCES ${parts} PACKAGES libutf8proc nettle)
