#include "ops/convolution/dense/kernels/ampere.cuh"

namespace dnnshim::convolution::dense {

template Status multiply<Tile{Mainloop::ampere, Sum::over_positions, 128, 128}, ElementType::f16>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::ampere, Sum::over_positions, 128, 128}, ElementType::bf16>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::ampere, Sum::over_positions, 128, 128}, ElementType::f32>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::ampere, Sum::over_positions, 64, 128}, ElementType::f32>(
    const Product&, const cuda::Queue&);

}  // namespace dnnshim::convolution::dense
