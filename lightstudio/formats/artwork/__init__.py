"""Logos and other flat artwork, from SVG and raster files to pixels at any scale."""
