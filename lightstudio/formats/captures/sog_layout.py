"""The names of a SOG's indexes and the limits of its levels, which scores need as well."""

FOLDER_METAS = META, STREAMED_META = "meta.json", "lod-meta.json"
MOST_LEVELS = 64
MOST_BY_DEFAULT = 8_000_000  # Gaussians, which at degree 3 take 3.1 GB of a 4 GB card at 4K
