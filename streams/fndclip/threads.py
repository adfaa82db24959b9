"""One thread for each core. Pillow and ONNX Runtime release the interpreter's lock while they work."""

import functools
from concurrent.futures import ThreadPoolExecutor

import joblib


@functools.cache
def thread_pool() -> ThreadPoolExecutor:
    # Unlike the standard library's count, joblib's honours a container's CPU quota.
    return ThreadPoolExecutor(joblib.cpu_count(), thread_name_prefix="core")
