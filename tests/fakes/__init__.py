"""Stand-ins for the outside world. They import nothing from lhmc."""
