"""Running models: device, precision, loading and decoding."""

import os

# oneDNN and PyTorch each cache a compiled kernel for every prompt length.
# At their default of 1,024 each, those fill a gigabyte.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "128")
