import numpy as np

import neurocompile as nc


def test_a_pooler_takes_sizes_and_shapes_from_numpy():
    def columns(bits, grid, image):
        model = nc.Model("patches", seed=0)
        pooler = model.spatial_pooler("pooler", bits, grid, input_shape=image)
        model.connect(model.input("pixels", 64), pooler)
        model.probe("columns", pooler)
        pixels = np.random.default_rng(0).random((5, 64)) < 0.3
        return nc.compile(model).run(inputs={"pixels": pixels})["columns"]

    image, wanted = np.array([8, 8]), columns(64, (16, 16), (8, 8))
    assert wanted.any() and np.array_equal(columns(image.prod(), 2 * image, image), wanted)
