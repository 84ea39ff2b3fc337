"""Photos with known cameras, as structure-from-motion programs save them."""
