"""LHM's own package, `ReaderOutput.zip`. Only its report and its scripts are documented, so only they are rewritten."""
