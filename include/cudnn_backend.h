/* The name that version 8 gave to the graph API's header. */
#include "cudnn_graph.h"
