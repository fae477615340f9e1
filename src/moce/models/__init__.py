"""Running models: device, precision, loading and decoding."""

import os

# Huge pages spare the kernel a page fault for every 4 KB of every large activation.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
