file(GLOB operators CONFIGURE_DEPENDS operators/*.c)
ommat_layer(pipeline EVERY_FILE SOURCES ${operators})

# All but the operators that loop over pixels.
file(GLOB cold CONFIGURE_DEPENDS *.c operators/*.c)
list(FILTER cold EXCLUDE REGEX "/(color|geometry|mix)\\.c$")
ommat_optimize_for_size(${cold})
