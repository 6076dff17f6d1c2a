"""Every private name of a model library that the project uses, in one module for each library.

Such names can change in any release. So pyproject.toml gives each of these libraries an upper pin, and these modules
are all that needs reading before a pin is raised.
"""
