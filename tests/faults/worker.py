"""`factstream`, with a post that crashes the screen worker, and without the repairs that `WITHOUT` names.

A run without a repair must fail, which shows that the suite's checks can.
"""

import ctypes
import os
import resource
import sys
from unittest.mock import AsyncMock, patch

from tests.faults.posts import KILLS_THE_WORKER

WITHOUT = "FAULT_SUITE_WITHOUT"
REPAIRS = {
    "retries": patch("streams.queue.state_store.schedule"),
    "repeats": patch("streams.queue.versions._repeats", return_value=False),
    "redelivery": patch("streams.queue.deliver.Deliver._is_to_blame", AsyncMock(return_value=True)),
}


def _weaken_the_screen():
    from streams.evidence.index import Index

    def screen_matches(self, content, real=Index.screen_matches):
        if KILLS_THE_WORKER in content.text:
            ctypes.string_at(0)
        return real(self, content)

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    Index.screen_matches = screen_matches


if __name__ == "__main__":
    from streams.cli.main import main

    for name in os.environ.get(WITHOUT, "").split():
        REPAIRS[name].start()
    if "screen" in sys.argv:
        _weaken_the_screen()
    main()
