"""How many seeded values are masked, and how long masking takes.

There are 300 seeded values in each shape. One counts as missed if six of its characters in a row are left.
"""

import random
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "text" / "secrets"))

from test_secret_shapes import KEY_SHAPES, PASSWORD_SHAPES, key, leaks, password

from memwatchd.text.secrets import mask_bytes

ROUNDS = 300

rng = random.Random(0)
for name, groups, make in (("passwords", PASSWORD_SHAPES, password), ("keys", KEY_SHAPES, key)):
    shapes = [shape for group in groups.values() for shape in group]
    missed = sum(leaks(shape, make(rng)) for shape in shapes for _ in range(ROUNDS))
    print(f"{name}: {len(shapes)} shapes, {1 - missed / len(shapes) / ROUNDS:.2%} masked")

for unit in ("The build cache lives on the second disk, by key. ", 'secret:"'):
    for size in (25_000, 100_000):
        line = (unit * (size // len(unit))).encode()
        start = time.process_time()
        mask_bytes(line)
        print(f"one line of {size:,} bytes of {unit!r}: {(time.process_time() - start) * 1000:.0f} ms")
