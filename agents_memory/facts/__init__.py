"""Facts and the buckets that hold them."""
