"""Our own index format, described in docs/architecture.md."""
