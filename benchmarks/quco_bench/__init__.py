"""`quco-bench`: measures QuCo, and the methods it is compared with."""
