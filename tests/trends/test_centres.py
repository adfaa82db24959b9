import numpy as np
import pytest

from streams.trends.centres import Centres

WIDTH, CAPACITY, LEAST_COSINE = 384, 150, 0.47


@pytest.mark.parametrize("batch", [1, 64])
def test_the_nearest_centre_is_the_one_that_comparing_with_each_would_find(batch):
    chance = np.random.default_rng(batch)
    claims = chance.standard_normal((200, WIDTH), np.float32)
    vectors = 2 * claims[chance.integers(0, 200, 640)] + chance.standard_normal((640, WIDTH), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    centres, held, found = Centres(WIDTH, CAPACITY, LEAST_COSINE), [], []

    for start in range(0, len(vectors), batch):
        with centres.scanned_for(vectors[start : start + batch]):
            for new in range(start, start + batch):
                while len(held) == CAPACITY or (held and chance.random() < 0.3):
                    centres.remove(held.pop(chance.integers(len(held))))
                centres.put(new, vectors[new])
                cosines = {other: vectors[other] @ vectors[new] for other in held}
                near = [other for other in held if cosines[other] >= LEAST_COSINE]
                found.append(centres.nearest(new))
                assert found[-1] == max(near, key=cosines.get, default=None)
                held.append(new)

    assert 100 < found.count(None) < 540
