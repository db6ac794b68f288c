// Sums and products in the widest vectors that this processor has.

namespace nc {

#if defined(__AVX512F__)
constexpr int VECTOR_BYTES = 64;
#elif defined(__AVX__)
constexpr int VECTOR_BYTES = 32;
#else
constexpr int VECTOR_BYTES = 16;
#endif
// Clang honours a lowered alignment only in a typedef.
typedef real Reals __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef double Doubles __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
constexpr Index REALS = sizeof(Reals) / sizeof(real), DOUBLES = sizeof(Doubles) / sizeof(double);
constexpr Index VECTORS_PER_TILE = TILE / REALS;

// Halving keeps the chain of additions short.
template <class Number, class Vector>
inline Number total(const Vector& vector) {
    constexpr Index lanes = sizeof(Vector) / sizeof(Number);
    if constexpr (lanes == 2) {
        return vector[0] + vector[1];
    } else {
        typedef Number Half __attribute__((vector_size(sizeof(Vector) / 2)));
        Half halves[2];
        std::memcpy(halves, &vector, sizeof halves);
        return total<Number>(halves[0] + halves[1]);
    }
}

inline double dot(const double* left, const double* right, Index length) {
    if (length == 1) return *left * *right;
    Doubles sums = {};
    Index i = 0;
    for (; i + DOUBLES <= length; i += DOUBLES)
        sums += *(const Doubles*)(left + i) * *(const Doubles*)(right + i);
    double sum = total<double>(sums);
    for (; i < length; i++) sum += left[i] * right[i];
    return sum;
}

// Four running sums, so that no addition waits for the one before.
inline double long_dot(const double* left, const double* right, Index length) {
    Doubles sums[4] = {};
    Index i = 0;
    while (i + 4 * DOUBLES <= length)
        for (Doubles& sum : sums) {
            sum += *(const Doubles*)(left + i) * *(const Doubles*)(right + i);
            i += DOUBLES;
        }
    const Doubles all = sums[0] + sums[1] + (sums[2] + sums[3]);
    return total<double>(all) + dot(left + i, right + i, length - i);
}

inline void add_scaled(double* into, double factor, const double* values, Index length) {
#pragma omp simd
    for (Index i = 0; i < length; i++) into[i] += factor * values[i];
}

}  // namespace nc
