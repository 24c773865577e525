dnnshim_add_image_operation(pooling plan.cpp plan_bands.cpp plan_halving.cpp plan_tiles.cpp)
