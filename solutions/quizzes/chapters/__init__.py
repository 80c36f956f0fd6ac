"""For each chapter, chNN.toml has the choices, and chNN.py the numbers to work by hand."""
