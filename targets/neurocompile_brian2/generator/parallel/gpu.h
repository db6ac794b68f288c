// Arrays that lie on the GPU, and the two shapes of work that all parallel kernels take.
// cpu.h does the same work on the CPU. No sum uses atomics, so a run repeats exactly.

#define ON_DEVICE __device__

namespace nc {

inline void* allocate(std::size_t bytes) {
    void* data;
    CUDA_SAFE_CALL(cudaMalloc(&data, bytes + 1));
    return data;
}

inline void release(void* data) { CUDA_SAFE_CALL(cudaFree(data)); }

// Either end may be on the GPU. It waits for the kernels before it.
inline void copy(void* to, const void* from, std::size_t bytes) {
    if (bytes) CUDA_SAFE_CALL(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

inline void finish() { CUDA_SAFE_CALL(cudaDeviceSynchronize()); }

template <class Work>
__global__ void each_kernel(Index count, Work work) {
    const Index item = Index(blockIdx.x) * THREADS + threadIdx.x;
    if (item < count) work(item);
}

// work(item), for every item at once.
template <class Work>
void each(Index count, Work work) {
    if (!count) return;
    each_kernel<<<(count + THREADS - 1) / THREADS, THREADS>>>(count, work);
    CUDA_CHECK_ERROR("each");
}

template <class Part, class Store>
__global__ void sums_kernel(Index count, int lanes, Part part, Store store) {
    __shared__ double parts[THREADS];
    const int thread = threadIdx.x, lane = thread % lanes;
    const Index item = Index(blockIdx.x) * (THREADS / lanes) + thread / lanes;
    parts[thread] = item < count ? part(item, lane) : 0.0;
    for (int half = lanes / 2; half; half /= 2) {
        __syncthreads();
        if (lane < half) parts[thread] += parts[thread + half];
    }
    if (item < count && !lane) store(item, parts[thread]);
}

// store(item, the sum of part(item, lane) over its lanes), for every item at once.
template <class Part, class Store>
void sums(Index count, int lanes, Part part, Store store) {
    if (!count) return;
    sums_kernel<<<(count * lanes + THREADS - 1) / THREADS, THREADS>>>(count, lanes, part, store);
    CUDA_CHECK_ERROR("sums");
}

}  // namespace nc
