"""The commands: options, one call, output, exit status."""
