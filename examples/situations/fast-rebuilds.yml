---
# ccache behind cc, c++, gcc, g++ and nvcc, and lld as the linker, for the job user's own builds.
rankzero_components: [toolchain]
rankzero_ccache_size: 25
rankzero_linker: lld
