# Tests of the repository itself.
dnnshim_add_script_test(tree_imports imports.py)
dnnshim_add_script_test(tree_links links.py)
dnnshim_add_script_test(tree_cutlass cutlass.sh ${PROJECT_BINARY_DIR} ${CMAKE_COMMAND})
dnnshim_add_script_test(tree_plot ../../tools/speed/plot.py --check)
if(TARGET dnnshim_program)
  dnnshim_add_script_test(tree_commands commands.sh ${PROJECT_BINARY_DIR})
  dnnshim_add_script_test(tree_figures figures.py ${PROJECT_BINARY_DIR})
endif()
