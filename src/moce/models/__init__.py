"""Running models: device, precision, loading and decoding."""

import os

# oneDNN keeps a kernel for each length of prompt, and PyTorch keeps its own list of them.
# At their default of 1,024 each, those fill a gigabyte.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "128")
