"""The `gmdh` package needs NumPy 1, so it runs in a Python of its own. Each line of input starts a fit."""

import sys

import gmdh
import numpy as np

data = dict(np.load(sys.argv[1]))
for keep in sys.stdin:
    model = gmdh.Mia()
    model.fit(data["x"], data["y"], k_best=int(keep), n_jobs=-1)
    sys.stdout.buffer.write(np.asarray(model.predict(data["test_x"]), np.float64).tobytes())
    sys.stdout.flush()
