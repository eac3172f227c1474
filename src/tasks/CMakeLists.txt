file(GLOB parts CONFIGURE_DEPENDS curvature/*.c quantize/*.c report/*.c train/*.c)
ommat_layer(tasks EVERY_FILE SOURCES ${parts} PACKAGES libutf8proc nettle)

file(GLOB cold CONFIGURE_DEPENDS chart.c class_index.c classes.c markup.c model*.c
     ranks.c report.c report/*.c train/*.c curvature/*.c
     quantize/fallback.c quantize/lift.c quantize/names.c quantize/notes.c quantize/quantize.c)
list(FILTER cold EXCLUDE REGEX "/(learner|vectors)\\.c$")
ommat_optimize_for_size(${cold})
ommat_optimize_at_level_2(evaluate.c feed.c fingerprint.c)

if(OMMAT_ONNX)
    file(GLOB imported CONFIGURE_DEPENDS imported/*.c)
    list(FILTER imported EXCLUDE REGEX "/disabled\\.c$")
    target_sources(ommat_tasks PRIVATE ${imported})
    target_link_libraries(ommat_tasks PRIVATE ommat_onnx_headers)
else()
    target_sources(ommat_tasks PRIVATE imported/disabled.c)
endif()
