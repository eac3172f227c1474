file(GLOB operators CONFIGURE_DEPENDS operators/*.c)
ommat_layer(pipeline EVERY_FILE SOURCES ${operators})
