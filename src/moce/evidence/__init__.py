"""Plain records of what experts saw, and the citeable statements made from them."""
