#include "ops/convolution/dense/kernels/hopper.cuh"

namespace dnnshim::convolution::dense {

template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 128, 128}, ElementType::f16>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 128, 128}, ElementType::bf16>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 128, 128}, ElementType::f32>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 128, 64}, ElementType::f16>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 128, 64}, ElementType::bf16>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 128, 64}, ElementType::f32>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 128, 128, 2}, ElementType::f32>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 128, 64, 2}, ElementType::f32>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 64, 64}, ElementType::f16>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 64, 64}, ElementType::bf16>(
    const Product&, const cuda::Queue&);
template Status multiply<Tile{Mainloop::hopper, Sum::over_taps, 64, 64}, ElementType::f32>(
    const Product&, const cuda::Queue&);

}  // namespace dnnshim::convolution::dense
