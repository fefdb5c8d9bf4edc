"""The Markdown that people keep: reading it, and editing its front matter."""
