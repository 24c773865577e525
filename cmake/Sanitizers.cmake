# A toolchain file: Clang with the sanitizers that DNNSHIM_SANITIZERS lists. Clang builds them twice as fast as GCC.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES DNNSHIM_SANITIZERS)
set(CMAKE_C_COMPILER clang)
set(CMAKE_CXX_COMPILER clang++)

# Two checks do not suit a C interface: callers pass enumerators that we do not know, and the harness calls through
# pointers to descriptors of no particular type.
foreach(language C CXX)
  set(CMAKE_${language}_FLAGS_INIT "-fsanitize=${DNNSHIM_SANITIZERS} -fno-sanitize=enum,function -fno-sanitize-recover=all")
endforeach()

# The tests load the library into programs that have no sanitizer, so it has to bring the runtime along.
if(DNNSHIM_SANITIZERS MATCHES address)
  # Debian's Clang 19 names a runtime folder that does not exist, so the file itself is looked for.
  execute_process(COMMAND clang --print-resource-dir OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)
  file(GLOB runtime ${resources}/lib/*/libclang_rt.asan-${processor}.so ${resources}/lib/${processor}-*/libclang_rt.asan.so)
  list(POP_FRONT runtime library)
  cmake_path(GET library PARENT_PATH runtime)
  foreach(kind EXE SHARED MODULE)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT "-shared-libsan -Wl,-rpath,${runtime}")
  endforeach()
endif()
