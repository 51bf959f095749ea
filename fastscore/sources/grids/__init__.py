"""An xarray Dataset as rows: one for each point of its dimensions. Only `opening` imports no xarray."""
