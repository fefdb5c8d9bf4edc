"""The plumbing that both packages use: errors, files, storage, words."""
