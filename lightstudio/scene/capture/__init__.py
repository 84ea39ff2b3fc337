"""A capture as a shot: how it stands, how it is seen, and its points of light."""
