"""Our own index format, described in docs/index-format.md."""
