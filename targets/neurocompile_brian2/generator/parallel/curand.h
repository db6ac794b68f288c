// Stands in for cuRAND, which brian2cuda sets up in every project. These models draw no random
// numbers, so they need neither that library nor the time that it takes to compile.

#pragma once

enum curandStatus_t { CURAND_STATUS_SUCCESS };
enum curandRngType_t { CURAND_RNG_PSEUDO_DEFAULT };
struct curandGenerator_t {};
struct curandState {};

inline curandStatus_t curandCreateGenerator(curandGenerator_t*, curandRngType_t) { return {}; }
inline curandStatus_t curandDestroyGenerator(curandGenerator_t) { return {}; }
inline const char* _curandGetErrorEnum(curandStatus_t) { return ""; }
