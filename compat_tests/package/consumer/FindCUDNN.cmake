# Asks of CUDNN_ROOT what other projects' modules do: the header, the version's text, the library and a sub-library.
find_path(CUDNN_INCLUDE_DIR cudnn.h PATHS ${CUDNN_ROOT}/include NO_DEFAULT_PATH)
find_library(CUDNN_LIBRARY cudnn PATHS ${CUDNN_ROOT}/lib NO_DEFAULT_PATH)
find_library(CUDNN_GRAPH_LIBRARY cudnn_graph PATHS ${CUDNN_ROOT}/lib NO_DEFAULT_PATH)

file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_version.h lines REGEX "^#define CUDNN_(MAJOR|MINOR|PATCHLEVEL) [0-9]+$")
string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
list(JOIN numbers . CUDNN_VERSION)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CUDNN
  REQUIRED_VARS CUDNN_LIBRARY CUDNN_GRAPH_LIBRARY CUDNN_INCLUDE_DIR VERSION_VAR CUDNN_VERSION)
