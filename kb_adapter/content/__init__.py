"""What a page is made of, whichever file it came from."""
