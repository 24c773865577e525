/* Loads each library that is named, as Python does its extensions, and runs the last one's main. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** paths) {
  void* library = NULL;
  for (int i = 1; i < count; ++i) {
    library = dlopen(paths[i], RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) return fprintf(stderr, "%s\n", dlerror());
  }
  return ((int (*)(void))dlsym(library, "main"))();
}
