pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET popt jansson mxml)

add_executable(ommat
               data_inspect.c data_pack.c dataset.c
               augmentation.c data_feed.c
               curvature.c
               layer_table.c quantize.c
               verify.c verify_junit.c verify_matrix.c verify_report.c verify_workers.c
               eval.c interrupt.c ranks.c train.c
               export.c run.c
               bench.c classify.c counting.c info.c profile.c
               catalog.c completion.c man_page.c
               command.c flags.c inputs.c main.c model.c output.c output_file.c progress.c
               steps.c trace.c workload.c)
# In a wheel, the program and the extension module share one engine.
target_link_libraries(ommat PRIVATE $<IF:$<BOOL:${OMMAT_WHEEL}>,ommat_shared,ommat_static>
                                    PkgConfig::cli_libraries m)
set_target_properties(ommat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The program writes its own man page and completions, into share/ of the build folder.
if(CMAKE_CROSSCOMPILING)
    return()
endif()
set(share ${PROJECT_BINARY_DIR}/share)
function(ommat_shares folder file)
    add_custom_command(TARGET ommat POST_BUILD VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E make_directory ${share}/${folder}
                       COMMAND ommat ${ARGN} > ${share}/${folder}/${file})
endfunction()
ommat_shares(man/man1 ommat.1 --man)
ommat_shares(bash-completion/completions ommat --completion bash)
ommat_shares(zsh/site-functions _ommat --completion zsh)
ommat_shares(fish/vendor_completions.d ommat.fish --completion fish)
