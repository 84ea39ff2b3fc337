"""Segments on a Dask cluster. Dask is imported only once one is asked for."""
