"""What a Loihi 1 chip can hold, and the values that its fields can take."""

# Per core
MAX_COMPARTMENTS = 1024
MAX_INPUT_AXONS = 4096
MAX_OUTPUT_SLOTS = 4096
MAX_SYNAPSE_BITS = 2**20
MAX_COMPARTMENT_PROFILES = 32
MAX_VTH_PROFILES = 8
MAX_SYNAPSE_FORMATS = 7

# The mesh of one chip
MESH_WIDTH = 8
MESH_HEIGHT = 4
CORES_PER_TILE = 4
CORES_PER_CHIP = MESH_WIDTH * MESH_HEIGHT * CORES_PER_TILE

# Compartments. q holds -Q_LIMIT <= q < Q_LIMIT, and likewise u and u + bias with U_LIMIT.
Q_LIMIT = 2**21
U_LIMIT = 2**23
DECAY_UNIT = 4096
MAX_DECAY = DECAY_UNIT - 1
MAX_REFRACT_DELAY = 63
VTH_STEP = 64
MAX_VTH = VTH_STEP * (2**17 - 1)
MAX_BIAS_MANTISSA = 4095
MAX_BIAS_EXPONENT = 7
MAX_BIAS = MAX_BIAS_MANTISSA << MAX_BIAS_EXPONENT
VMIN_CHOICES = tuple(1 - 2**k for k in range(24))
VMAX_CHOICES = tuple(2 ** (9 + 2 * k) - 1 for k in range(8))
MAX_VOLTAGE = VMAX_CHOICES[-1]

# A weight is an even mantissa times 2^(WEIGHT_SHIFT + exponent). The chip has lower exponents
# than MIN_EXPONENT too, but they only drop bits of the mantissa.
WEIGHT_SHIFT = 6
MAX_MANTISSA = 254
MIN_EXPONENT = -1
MAX_EXPONENT = 7

# Synapse memory: a row is stored in blocks, each with a header and padded to whole words.
WEIGHT_BITS = 8
INDEX_BITS_CHOICES = (0, 6, 7, 8, 9, 10, 11, 12)
SYNAPSES_PER_BLOCK = 64
BLOCK_HEADER_BITS = 10
WORD_BITS = 64

# Population axons
MAX_BASE = 255
POP16_BASE_STEP = 4
MAX_POP16_ATOMS = 32
MAX_POP16_AXONS = 1024

# Learning. Traces move on every TRACE_EPOCH ticks, and weights on every LEARNING_EPOCH.
TRACE_EPOCH = 2
LEARNING_EPOCH = 4
MAX_TRACE = 127
MAX_TRACE_TAU = 2**16
IMPULSE_UNIT = 128
MAX_ERROR = 127
# The chip has lower rates than this too, but they drop bits of the product, which biases it.
MIN_RATE_EXPONENT = -5
MAX_RATE_EXPONENT = 7
PRODUCTS_PER_STEP = 256  # at the lowest rate, this much of trace * error moves a weight one step

# The limit on each resource of a core
CORE_LIMITS = {
    "compartments": MAX_COMPARTMENTS,
    "input_axons": MAX_INPUT_AXONS,
    "output_slots": MAX_OUTPUT_SLOTS,
    "synapse_bits": MAX_SYNAPSE_BITS,
    "compartment_profiles": MAX_COMPARTMENT_PROFILES,
    "vth_profiles": MAX_VTH_PROFILES,
    "synapse_formats": MAX_SYNAPSE_FORMATS,
}
