"""Questions with known answers, and whether a reply gives one of them."""
