"""The real model's process, with a post that gives it a segmentation fault."""

import ctypes
import resource

from streams.app.model_process import main
from streams.fndclip.scorer import Scorer
from tests.faults.posts import KILLS_THE_MODEL


def score(self, contents, real=Scorer.score):
    if any(KILLS_THE_MODEL in content.text for content in contents):
        ctypes.string_at(0)
    return real(self, contents)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    Scorer.score = score
    main()
