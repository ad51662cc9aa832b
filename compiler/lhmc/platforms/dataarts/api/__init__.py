"""A live DataArts workspace, through the v1 API of DataArts Factory."""
