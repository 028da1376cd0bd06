"""Fitting and predicting on Dask collections. Imported only once the user has passed one."""
