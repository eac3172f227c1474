pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET popt jansson)

add_executable(ommat
               data_inspect.c data_pack.c dataset.c
               augmentation.c data_feed.c
               curvature.c
               layer_table.c quantize.c
               verify.c verify_junit.c verify_matrix.c verify_report.c verify_workers.c
               eval.c interrupt.c ranks.c train.c
               export.c run.c
               bench.c classify.c counting.c info.c profile.c
               command.c flags.c inputs.c main.c model.c output.c progress.c steps.c trace.c workload.c)
# In a wheel, the program and the extension module share one engine.
target_link_libraries(ommat PRIVATE $<IF:$<BOOL:${OMMAT_WHEEL}>,ommat_shared,ommat_static>
                                    PkgConfig::cli_libraries m)
set_target_properties(ommat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
