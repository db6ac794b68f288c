// As much of CUDA as a build uses, on the CPU. Outside kernels and copies the device's memory is
// locked, so that the host crashes if it touches it, as it would with a GPU. It starts as garbage.

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#define __global__
#define __device__
#define __host__
#define __shared__ static

using namespace std;

namespace thrust {
template <class Item> using host_vector = vector<Item>;
template <class Item> using device_vector = vector<Item>;
}  // namespace thrust

struct { unsigned x; } threadIdx, blockIdx, blockDim;

namespace mock {

constexpr size_t BYTES = 1 << 26;
char* const memory = (char*)mmap(0, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
size_t used = 0;

struct Unlocked {
    Unlocked() { mprotect(memory, used, PROT_READ | PROT_WRITE); }
    ~Unlocked() { mprotect(memory, used, PROT_NONE); }
};

// Last thread first: in a tree of sums each then finds what the barrier would have waited for.
template <class Kernel>
void launch(long blocks, long threads, Kernel kernel) {
    if (blocks < 1 || threads < 1 || threads > 1024) abort();
    Unlocked unlocked;
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x--;)
        for (threadIdx.x = threads; threadIdx.x--;) kernel();
}

}  // namespace mock

void __syncthreads() {}
int atomicAdd(int* total, int term) { return (*total += term) - term; }

// Only Synapses use these, and a run has none.
long atomicAdd(...), atomicCAS(...), atomicExch(...), __threadfence();
long __double_as_longlong(...), __longlong_as_double(...), __float_as_int(...), __int_as_float(...);

enum cudaError { cudaSuccess };
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDefault, cudaLimitMallocHeapSize };

struct cudaDeviceProp {
    int multiProcessorCount = 2, maxThreadsPerBlock = 1024, maxThreadsPerMultiProcessor = 2048;
    int sharedMemPerBlock = 49152, warpSize = 32;
};

struct cudaFuncAttributes {
    int maxThreadsPerBlock = 1024, numRegs = 0;
    int sharedSizeBytes = 0, localSizeBytes = 0, constSizeBytes = 0;
};

cudaError cudaMalloc(void** data, size_t bytes) {
    *data = mock::memory + mock::used;
    if ((mock::used += (bytes / 256 + 1) * 256) > mock::BYTES) abort();
    mock::Unlocked unlocked;
    memset(*data, 0x7f, bytes);
    return {};
}

cudaError cudaMemcpy(void* to, const void* from, size_t bytes, int) {
    mock::Unlocked unlocked;
    memcpy(to, from, bytes);
    return {};
}

template <class Symbol>
cudaError cudaMemcpyToSymbol(Symbol& to, const void* from, size_t bytes) {
    return cudaMemcpy(&to, from, bytes, cudaMemcpyDefault);
}

template <class... Rest>
cudaError cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Rest...) {
    *blocks = 1, *threads = 64;
    return {};
}

template <class... Rest>
cudaError cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Rest...) {
    *blocks = 1;
    return {};
}

const char* cudaGetErrorString(cudaError) { return ""; }

constexpr auto succeed = [](auto...) { return cudaSuccess; };
constexpr auto cudaFree = succeed, cudaGetLastError = succeed, cudaSetDevice = succeed;
constexpr auto cudaDeviceSynchronize = succeed, cudaDeviceSetLimit = succeed;
constexpr auto cudaGetDeviceProperties = succeed, cudaFuncGetAttributes = succeed;
