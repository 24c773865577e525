/* Prints which cuDNN it got, and whether dnnshim is in between. It is built as a program and as a plugin.
 * With OPEN defined, it gets the library by dlopen of that name, and is not linked with it. */
#define _GNU_SOURCE
#include <cudnn.h>
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
#ifdef OPEN
  void* library = dlopen(OPEN, RTLD_NOW);
  if (library == NULL) return 1;
  size_t (*get_version)(void) = (size_t(*)(void))dlsym(library, "cudnnGetVersion");
#else
  void* library = RTLD_DEFAULT;
  size_t (*get_version)(void) = cudnnGetVersion;
#endif
  /* The stand-ins lack this function. */
  printf("%zu %s\n", get_version(), dlsym(library, "cudnnCTCLoss") != NULL ? "through dnnshim" : "directly");
  return 0;
}
