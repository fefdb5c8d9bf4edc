"""OpenAI's protocol on both sides of the loop: as a server, and inside a client."""
