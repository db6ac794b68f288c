// In place of brian2cuda's rand.cu. See curand.h.

void _run_random_number_buffer() {}
void RandomNumberBuffer::set_seed(unsigned long long) {}
void RandomNumberBuffer::run_finished() {}
