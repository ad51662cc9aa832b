"""The live DataWorks (OpenAPI 2024-05-18), through the official SDK, which is imported on the first connection."""
