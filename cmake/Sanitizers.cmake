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
  execute_process(COMMAND clang --print-runtime-dir OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(kind EXE SHARED MODULE)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT "-shared-libsan -Wl,-rpath,${runtime}")
  endforeach()
endif()
