"""Modules that the scripts and the tests share. None of them is run by hand."""
