"""Spreadsheets in the form of LHM's report: cells in and out of .xlsx, .xls and .csv, columns, and cell syntax."""
